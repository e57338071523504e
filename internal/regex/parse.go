package regex

import (
	"math"
	"strconv"
	"strings"
)

const (
	maxProgram = 100_000
	maxNesting = 200
	unbounded  = math.MaxInt32
	instSize   = 48
)

// code is a part of a program. Its jumps are relative, so it can be copied.
type code struct {
	insts []inst
	// width is how many characters it matches, or -1 if that varies.
	width int
}

type parser struct {
	scanner
	budget  Budget
	flags   Flags
	groups  int
	names   map[string]int
	scratch int // slots in use beyond those of the groups
	depth   int
}

// join appends the parts to c.
func (p *parser) join(c code, parts ...code) code {
	for _, part := range parts {
		if len(c.insts)+len(part.insts) > maxProgram {
			failf("it has more than %d parts with its repeats written out, the limit", maxProgram)
		}
		p.budget.Alloc(instSize * len(part.insts))
		c.insts = append(c.insts, part.insts...)
		if c.width < 0 || part.width < 0 {
			c.width = -1
		} else {
			c.width += part.width
		}
	}
	return c
}

func one(i inst, width int) code { return code{[]inst{i}, width} }

func (p *parser) enter() {
	if p.depth++; p.depth > maxNesting {
		failf("its groups nest more than %d deep, the limit", maxNesting)
	}
}

func (p *parser) leave() { p.depth-- }

func (p *parser) alternatives() code {
	p.enter()
	options := []code{p.sequence()}
	for p.take("|") {
		options = append(options, p.sequence())
	}
	p.leave()
	left, width := -2, options[0].width
	for _, option := range options {
		if left += len(option.insts) + 2; option.width != width {
			width = -1
		}
	}
	var all code
	for _, option := range options[:len(options)-1] {
		left -= len(option.insts) + 2
		all = p.join(all, one(inst{op: opFork, to: len(option.insts) + 2}, 0), option, one(inst{op: opJump, to: left + 1}, 0))
	}
	return code{p.join(all, options[len(options)-1]).insts, width}
}

func (p *parser) sequence() (all code) {
	for p.skipLayout(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skipLayout() {
		if _, _, ok := p.bounds(); ok {
			failf("a repeat has nothing before it to repeat")
		}
		part := p.atom()
		p.skipLayout()
		if least, most, ok := p.bounds(); ok {
			part = p.repeat(part, least, most)
		}
		all = p.join(all, part)
	}
	return all
}

func (p *parser) skipLayout() {
	for p.flags&Verbose != 0 {
		if p.rest = strings.TrimLeft(p.rest, " \t\n\r\f\v"); !p.take("#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

// bounds reads *, +, ? or {m,n}, if one comes next.
func (p *parser) bounds() (least, most int, ok bool) {
	switch {
	case p.take("*"):
		return 0, unbounded, true
	case p.take("+"):
		return 1, unbounded, true
	case p.take("?"):
		return 0, 1, true
	}
	s := p.scanner
	if !s.take("{") || s.take("}") {
		return 0, 0, false
	}
	least = s.number(0)
	if most = least; s.take(",") {
		most = s.number(unbounded)
	}
	if !s.take("}") {
		return 0, 0, false
	}
	if p.scanner = s; least > most {
		failf("a repeat's least is more than its most")
	}
	return least, most, true
}

func (p *parser) repeat(part code, least, most int) (all code) {
	lazy := p.take("?")
	possessive := !lazy && p.take("+")
	if len(part.insts) == 1 && part.insts[0].op == opChar && !lazy {
		all = one(inst{op: opRun, set: part.insts[0].set, n: least, to: most}, -1)
	} else if len(part.insts) > 0 {
		for range least {
			all = p.join(all, part)
		}
		all = p.join(all, p.optional(part, most-least, most == unbounded, lazy))
	}
	if all.width = -1; least == most && part.width >= 0 {
		all.width = min(least*part.width, unbounded)
	}
	if possessive {
		return p.enclose(inst{op: opAtomic}, all, all.width)
	}
	return all
}

// optional matches part up to count times, or any number of times.
func (p *parser) optional(part code, count int, endless, lazy bool) (all code) {
	fork, size := opFork, len(part.insts)
	if lazy {
		fork = opLazyFork
	}
	if endless {
		slot := p.newSlot()
		return p.join(one(inst{op: fork, to: size + 3}, 0), one(inst{op: opNote, n: slot}, 0), part, one(inst{op: opAgain, n: slot, to: -size - 2}, 0))
	}
	for ; count > 0; count-- {
		all = p.join(all, one(inst{op: fork, to: count * (size + 1)}, 0), part)
	}
	return all
}

func (p *parser) newSlot() int {
	p.scratch++
	return p.scratch - 1
}

// enclose makes body a program of its own, which head runs.
func (p *parser) enclose(head inst, body code, width int) code {
	head.to = len(body.insts) + 2
	return code{p.join(one(head, 0), body, one(inst{op: opReturn}, 0)).insts, width}
}

func (p *parser) atom() code {
	switch r := p.next(); r {
	case '(':
		return p.group()
	case '[':
		return one(inst{op: opChar, set: p.set()}, 1)
	case '.':
		set := &charSet{negated: true}
		if p.flags&DotAll == 0 {
			set.add('\n', '\n')
		}
		return one(inst{op: opChar, set: set}, 1)
	case '^', '$':
		return one(inst{op: opAssert, n: int(r), flags: p.flags}, 0)
	case '\\':
		return p.escape()
	default:
		return p.literal(r)
	}
}

func (p *parser) literal(r rune) code {
	set := &charSet{flags: p.flags}
	set.add(r, r)
	return one(inst{op: opChar, set: set}, 1)
}

func (p *parser) escape() code {
	if p.rest != "" && strings.IndexByte("AZbB", p.rest[0]) >= 0 {
		return one(inst{op: opAssert, n: int(p.next()), flags: p.flags}, 0)
	}
	if class, ok := p.class(); ok {
		return one(inst{op: opChar, set: &charSet{classes: class, flags: p.flags}}, 1)
	}
	if n, ok := p.groupNumber(); ok {
		return p.reference(n)
	}
	return p.literal(p.escaped())
}

func (p *parser) reference(group int) code {
	checkGroup(group, p.groups)
	return one(inst{op: opSame, n: group, flags: p.flags}, -1)
}

func checkGroup(group, groups int) {
	if group < 0 || group >= groups {
		failf("it refers to a group that does not exist")
	}
}

// groupCalled returns the number of a group, given its name or its number, or -1.
func groupCalled(name string, names map[string]int) int {
	if n, ok := names[name]; ok {
		return n
	}
	if n, err := strconv.Atoi(name); err == nil {
		return n
	}
	return -1
}
