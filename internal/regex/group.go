package regex

import "strings"

// group reads what follows a (.
func (p *parser) group() code {
	switch {
	case !p.take("?"):
		return p.capture()
	case p.take("P<"):
		name := p.upTo(">")
		if _, taken := p.names[name]; taken || name == "" {
			failf("a group's name is empty or used twice")
		}
		p.names[name] = p.groups
		return p.capture()
	case p.take("P="):
		return p.reference(groupCalled(p.upTo(")"), p.names))
	case p.take("#"):
		p.upTo(")")
		return code{}
	case p.take("="):
		return p.enclose(inst{op: opLook}, p.inner(), 0)
	case p.take("!"):
		return p.enclose(inst{op: opLookNot}, p.inner(), 0)
	case p.take("<="):
		return p.behind(opLook)
	case p.take("<!"):
		return p.behind(opLookNot)
	case p.take(">"):
		body := p.inner()
		return p.enclose(inst{op: opAtomic}, body, body.width)
	case p.take("("):
		return p.conditional()
	}
	return p.flagged()
}

// inner reads up to the ) of a group.
func (p *parser) inner() code {
	body := p.alternatives()
	if !p.take(")") {
		failf("a ( has no )")
	}
	return body
}

func (p *parser) capture() code {
	group, slot := p.groups, p.newSlot()
	p.groups++
	return p.join(one(inst{op: opNote, n: slot}, 0), p.inner(), one(inst{op: opCapture, n: slot, to: group}, 0))
}

func (p *parser) behind(op opcode) code {
	body := p.inner()
	if body.width < 0 {
		failf("a look-behind must have a fixed width")
	}
	return p.enclose(inst{op: op, n: body.width}, body, 0)
}

// conditional reads the rest of (?(group)yes|no).
func (p *parser) conditional() code {
	group := groupCalled(p.upTo(")"), p.names)
	checkGroup(group, p.groups)
	p.enter()
	yes := p.sequence()
	p.take("|")
	no := p.inner()
	p.leave()
	return p.join(one(inst{op: opIfGroup, n: group, to: len(yes.insts) + 2}, -1), yes, one(inst{op: opJump, to: len(no.insts) + 1}, 0), no)
}

// flagged reads the rest of (?flags) or (?on-off:...).
func (p *parser) flagged() code {
	outer := p.flags
	if p.flags |= p.flagLetters(); p.take(")") {
		return code{}
	}
	if p.take("-") {
		p.flags &^= p.flagLetters()
	}
	if !p.take(":") {
		failf("a (? is followed by something that Python does not know")
	}
	body := p.inner()
	p.flags = outer
	return body
}

func (p *parser) flagLetters() (flags Flags) {
	const letters = "imsxa" // in the order of the bits
	for _, letter := range p.span(letters+"u", len(p.rest)) {
		if letter != 'u' { // which is the default
			flags |= 1 << strings.IndexRune(letters, letter)
		}
	}
	return flags
}
