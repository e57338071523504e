package config

// Lack is a fault of settings that Salt may take, as they ask for something that natron does not have.
type Lack struct {
	// Group and Name place it in a migration report, such as "Beacons" and "ps".
	Group, Name string
	// Closest is a name that natron has, if this one may be a slip for it.
	Closest string
	Err     error
}

func (l *Lack) Error() string { return l.Err.Error() }
func (l *Lack) Unwrap() error { return l.Err }
