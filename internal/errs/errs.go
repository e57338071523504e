// Package errs takes errors apart.
package errs

import (
	"errors"
	"net/url"
)

// Parts returns the errors that err joins, at any depth.
func Parts(err error) (all []error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			all = append(all, Parts(part)...)
		}
	} else if err != nil {
		all = append(all, err)
	}
	return all
}

// WithoutURL drops the address from an error, as it may hold a secret.
func WithoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
