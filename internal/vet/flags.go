package vet

// flagSets has the flags that have been defined and not yet parsed, by their set. The default set is nil.
type flagSets map[*cell][]flagDefinition

// flagDefinition is what parsing does for one flag.
type flagDefinition struct {
	variable value
	set      value // the func of flag.Func
}

func (w *walker) flagSetOf(call *libraryCall, args []value) *cell {
	if !call.HasReceiver {
		return nil
	}
	for _, r := range args[0].sources() {
		if r.cell == w.globals["flag.CommandLine"] || r.cell == w.globals["github.com/spf13/pflag.CommandLine"] {
			return nil
		}
	}
	// The last target is the one furthest back, where the set was made.
	if targets := args[0].targets(); len(targets) > 0 {
		return targets[len(targets)-1].cell
	}
	return new(cell)
}

func (w *walker) defineFlag(call *libraryCall, args []value, result value) {
	definition := flagDefinition{variable: result.targets()}
	for i, a := range call.Arguments {
		switch a.Role {
		case roleWritten:
			w.write(args[i].targets(), a.Spelling) // its default
			definition.variable = append(definition.variable, args[i].targets()...)
		case roleCalled:
			definition.set = args[i]
		default:
		}
	}
	if w.flags == nil {
		w.flags = flagSets{}
	}
	set := w.flagSetOf(call, args)
	w.flags[set] = append(w.flags[set], definition)
}

// parseFlags forgets flags that are parsed before the hand-over, since to parse them again changes nothing.
func (w *walker) parseFlags(set *cell) {
	definitions := w.flags[set]
	if !w.handedOver {
		delete(w.flags, set)
	}
	for _, definition := range definitions {
		w.write(definition.variable, byParsing)
		w.call(definition.set)
	}
}
