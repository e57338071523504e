package regex

import (
	"slices"
	"strings"
)

type opcode uint8

const (
	opChar     opcode = iota // one character of set
	opRun                    // from n up to "to" characters of set, as many as can be
	opFork                   // go on, and on failure jump
	opLazyFork               // jump, and on failure go on
	opJump
	opNote    // keep the position in scratch slot n
	opAgain   // jump, unless nothing has matched since slot n was noted
	opCapture // group "to" is from slot n to here
	opAssert  // the anchor whose character is n
	opSame    // the text of group n again
	opIfGroup // jump unless group n has matched
	opLook    // what follows matches from n characters back; then jump
	opLookNot
	opAtomic // what follows matches, and is not tried again; then jump
	opReturn // ends what follows those three
	opMatch
)

type inst struct {
	op    opcode
	flags Flags
	n, to int
	set   *charSet
}

// choice is a place to go back to. With a negative pc, it instead restores
// slot ^pc to pos.
type choice struct {
	pc, pos int32
	// floor is less than pos for a run, which may give back characters down to there.
	floor int32
}

const (
	choiceSize  = 12
	instsInStep = 4
)

// machine is a backtracking matcher.
type machine struct {
	budget   Budget
	encoding encoding
	text     string
	slots    []int
	scratch  int // the first slot that is not a group's
	stack    []choice
	notAt    int // a match may not end here
	work     int // not yet charged
}

func (m *machine) spend(n int) {
	if m.work += n; m.work > 1024 {
		m.settle()
	}
}

func (m *machine) settle() {
	m.budget.Step(m.work / instsInStep)
	m.work = 0
}

func (m *machine) push(pc, pos, floor int) {
	if n := len(m.stack); n == cap(m.stack) {
		m.budget.Alloc(2 * choiceSize * (n + 8))
		m.stack = slices.Grow(m.stack, n+8)
	}
	m.stack = append(m.stack, choice{int32(pc), int32(pos), int32(floor)})
}

func (m *machine) store(slot, pos int) {
	m.push(^slot, m.slots[slot], 0)
	m.slots[slot] = pos
}

// back returns to the latest choice above base, or returns a negative pos.
func (m *machine) back(base int) (pc, pos int) {
	for len(m.stack) > base {
		top := &m.stack[len(m.stack)-1]
		c := *top
		if c.pc >= 0 && c.pos > c.floor {
			_, width := m.encoding.last(m.text[c.floor:c.pos])
			top.pos -= int32(width)
		} else {
			m.stack = m.stack[:len(m.stack)-1]
		}
		if c.pc >= 0 {
			return int(c.pc), int(c.pos)
		}
		m.slots[^c.pc] = int(c.pos)
	}
	return 0, -1
}

// run returns where a match from pos ends, or -1.
func (m *machine) run(program []inst, pc, pos int) int {
	base := len(m.stack)
	for pos >= 0 {
		m.spend(1)
		in := &program[pc]
		if in.op == opReturn || in.op == opMatch && pos != m.notAt {
			m.commit(base)
			return pos
		}
		if pc, pos = m.step(program, pc, pos); pos < 0 {
			pc, pos = m.back(base)
		}
	}
	return -1
}

// commit drops the choices above base, but keeps what would undo the slots.
func (m *machine) commit(base int) {
	m.spend(len(m.stack) - base)
	kept := slices.DeleteFunc(m.stack[base:], func(c choice) bool { return c.pc >= 0 })
	m.stack = m.stack[:base+len(kept)]
}

// step does one instruction. A negative pos means that it failed.
func (m *machine) step(program []inst, pc, pos int) (int, int) {
	switch in := &program[pc]; in.op {
	case opChar:
		pos = m.char(in.set, pos)
	case opRun:
		m.chars(in, pc, pos)
		pos = -1 // which takes the longest choice
	case opFork:
		m.push(pc+in.to, pos, pos)
	case opLazyFork:
		m.push(pc+1, pos, pos)
		return pc + in.to, pos
	case opJump:
		return pc + in.to, pos
	case opNote:
		m.store(m.scratch+in.n, pos)
	case opAgain:
		if m.slots[m.scratch+in.n] != pos {
			return pc + in.to, pos
		}
	case opCapture:
		m.store(2*in.to, m.slots[m.scratch+in.n])
		m.store(2*in.to+1, pos)
	case opAssert:
		if !m.holds(in, pos) {
			pos = -1
		}
	case opSame:
		pos = m.same(in, pos)
	case opIfGroup:
		if m.slots[2*in.n] < 0 {
			return pc + in.to, pos
		}
	case opLook, opLookNot:
		if (m.run(program, pc+1, m.behind(pos, in.n)) >= 0) != (in.op == opLook) {
			pos = -1
		}
		return pc + in.to, pos
	case opAtomic:
		return pc + in.to, m.run(program, pc+1, pos)
	default:
		pos = -1
	}
	return pc + 1, pos
}

func (m *machine) char(set *charSet, pos int) int {
	m.spend(set.cost())
	if r, width := m.encoding.first(m.text[pos:]); width > 0 && set.has(r) {
		return pos + width
	}
	return -1
}

// chars offers every length of a run as one choice.
func (m *machine) chars(in *inst, pc, pos int) {
	floor := -1
	for count := 0; ; count++ {
		if count == in.n {
			floor = pos
		}
		next := m.char(in.set, pos)
		if next < 0 || count == in.to {
			break
		}
		pos = next
	}
	if floor >= 0 {
		m.push(pc+1, pos, floor)
	}
}

// behind returns the position n characters before pos, or -1.
func (m *machine) behind(pos, n int) int {
	for ; n > 0; n-- {
		if m.spend(1); pos == 0 {
			return -1
		}
		_, width := m.encoding.last(m.text[:pos])
		pos -= width
	}
	return pos
}

func (m *machine) same(in *inst, pos int) int {
	start, end := m.slots[2*in.n], m.slots[2*in.n+1]
	if start < 0 || end-start > len(m.text)-pos {
		return -1
	}
	m.spend((end - start) / 2)
	group, here := m.text[start:end], m.text[pos:pos+end-start]
	if group == here || in.flags&IgnoreCase != 0 && strings.EqualFold(group, here) {
		return pos + len(here)
	}
	return -1
}

func (m *machine) holds(in *inst, pos int) bool {
	before, after, lines := m.text[:pos], m.text[pos:], in.flags&Multiline != 0
	switch in.n {
	case 'A':
		return before == ""
	case 'Z':
		return after == ""
	case '^':
		return before == "" || lines && strings.HasSuffix(before, "\n")
	case '$':
		return after == "" || after == "\n" || lines && after[0] == '\n'
	}
	m.spend(2)
	left, _ := m.encoding.last(before)
	right, _ := m.encoding.first(after)
	boundary := inClass('w', left, in.flags) != inClass('w', right, in.flags)
	return m.text != "" && boundary == (in.n == 'b')
}
