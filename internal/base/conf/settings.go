package conf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Layer is the settings that come from one place.
type Layer struct {
	Origin string // completes "from ..." in messages, such as "--conf" or "the program"
	Values map[string]string
	// Origins gives some keys an origin of their own, such as a file's line.
	Origins map[string]string
}

// Settings is a validated set of values. It never changes, so goroutines may share it.
type Settings struct {
	values   map[string]string // under each key's current name
	origins  map[string]string
	warnings []string
}

// given is a value as a user wrote it.
type given struct{ key, text, origin string }

// New merges layers, later ones winning, and validates the values that remain.
// Its error names every bad value, with its key and origin.
func New(layers ...Layer) (*Settings, error) {
	winners := merge(layers)
	s := &Settings{values: make(map[string]string, len(winners)), origins: map[string]string{}}
	var errs []error
	var foreign []string
	for _, name := range slices.Sorted(maps.Keys(winners)) {
		g := winners[name]
		s.values[name], s.origins[name] = g.text, g.origin
		switch d := declared[name]; {
		case d != nil:
			if err := d.validate(g.text); err != nil {
				errs = append(errs, badValue(name, g, err))
			}
		case inFamily(name):
		case foreignKeys().MatchString(name):
			foreign = append(foreign, name)
		default:
			s.warnings = append(s.warnings, unknownKeyWarning(g))
		}
	}
	if len(foreign) > 0 {
		s.warnings = append(s.warnings, "these settings are for the JVM or for other parts of Spark, and have no effect: "+strings.Join(foreign, ", "))
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return s, nil
}

func badValue(name string, g given, err error) error {
	shown := Redact(name, g.text)
	if shown != g.text && g.text != "" { // a parser's error may quote the value
		err = errors.New(RedactText(strings.ReplaceAll(err.Error(), g.text, shown)))
	}
	return fmt.Errorf("bad value %q for %s (from %s): %w", shown, g.key, g.origin, err)
}

// merge returns the winning value of each key, under the key's current name.
func merge(layers []Layer) map[string]given {
	winners := map[string]given{}
	for _, layer := range layers {
		for name := range layer.Values {
			spellings := []string{name}
			if d := declared[name]; d != nil {
				spellings = d.spellings()
			}
			for _, key := range slices.Backward(spellings) {
				if text, ok := layer.Values[key]; ok {
					winners[spellings[0]] = given{key, text, cmp.Or(layer.Origins[key], layer.Origin)}
				}
			}
		}
	}
	return winners
}

// All returns a copy of the values that were set. As a layer, it gives the same settings again.
func (s *Settings) All() map[string]string { return maps.Clone(s.values) }

// Trust returns the settings that All gave the values of, without validating them again. It keeps the map.
func Trust(values map[string]string) *Settings { return &Settings{values: values} }

// Lookup returns a key's value as it was set.
func (s *Settings) Lookup(key string) (string, bool) {
	if d := declared[key]; d != nil {
		key = d.name
	}
	text, ok := s.values[key]
	return text, ok
}

// Shown is a setting as people may see it.
type Shown struct{ Key, Value, Origin string }

// Show lists the settings that were set, and perhaps the defaults of the others, by key. Secrets are redacted.
func (s *Settings) Show(defaults bool) (shown []Shown) {
	for key, text := range s.values {
		shown = append(shown, Shown{key, s.redact(key, text), s.origins[key]})
	}
	for key, d := range declared {
		if _, set := s.values[key]; defaults && !set && key == d.name && !strings.HasSuffix(key, familyMark) {
			shown = append(shown, Shown{key, strings.ReplaceAll(d.defaultDoc, "`", ""), "the default"})
		}
	}
	slices.SortFunc(shown, func(a, b Shown) int { return cmp.Compare(a.Key, b.Key) })
	return shown
}

// Warnings returns a message for each key that Flint does not know, in the order of the keys.
func (s *Settings) Warnings() []string { return slices.Clone(s.warnings) }

func unknownKeyWarning(g given) string {
	warning := fmt.Sprintf("unknown setting %q (from %s) has no effect", g.key, g.origin)
	if name, ok := nearest(g.key); ok {
		warning += "; did you mean " + name + "?"
	}
	return warning
}

// nearest finds the declared key that is a few edits from key, whatever its prefix and letter case.
func nearest(key string) (name string, ok bool) {
	fewest := min(len(stem(key))/4, 3) + 1
	for _, candidate := range slices.Sorted(maps.Keys(declared)) {
		edits := min(
			levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(candidate)),
			levenshtein.ComputeDistance(stem(key), stem(candidate)))
		if edits < fewest {
			name, fewest = declared[candidate].name, edits
		}
	}
	return name, name != ""
}

func stem(key string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(key), "spark."), "flint.")
}
