package expression

import "github.com/natron/natron/value"

// EventVars returns the variables of a rule or a reaction file, given an event's value:
// event, Salt's tag and data, and the item or the events that a rule's controls have added to it.
func EventVars(event value.Map) value.Map {
	var vars value.MapBuilder
	vars.Grow(4)
	vars.Set("event", event)
	for _, name := range [...]string{"tag", "data", "item", "events"} {
		if event.Has(name) {
			vars.Set(name, event.Get(name))
		}
	}
	return vars.Map()
}
