package conf

import (
	"fmt"
	"net/url"
	"os"
)

// SubmitVariable is the environment variable in which flint submit passes settings to the program.
const SubmitVariable = "FLINT_SUBMIT_CONF"

// EncodeEnvironment returns the value of SubmitVariable from which FromEnvironment reads s back.
func EncodeEnvironment(s *Settings) string {
	query := url.Values{}
	for key, text := range s.values {
		query.Set(key, text)
	}
	return query.Encode()
}

// FromEnvironment returns what flint submit passed, which is nothing if the program was started directly.
func FromEnvironment() (Layer, error) {
	query, err := url.ParseQuery(os.Getenv(SubmitVariable))
	if err != nil {
		return Layer{}, fmt.Errorf("$%s is not as flint submit writes it, so unset it: %w", SubmitVariable, err)
	}
	layer := Layer{Origin: "flint submit", Values: make(map[string]string, len(query))}
	for key := range query {
		layer.Values[key] = query.Get(key)
	}
	return layer, nil
}
