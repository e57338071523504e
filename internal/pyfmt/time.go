package pyfmt

// ISOTime is the layout of a datetime's isoformat with microseconds, as in an event's _stamp.
const ISOTime = "2006-01-02T15:04:05.000000"
