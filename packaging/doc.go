// Package packaging has only tests, of the units and scripts that make dist puts into packages.
package packaging
