package vet

import "slices"

// callLibrary does to the arguments of a library's function what library.go has judged that it does.
func (w *walker) callLibrary(call *libraryCall, args []value) value {
	results := w.newValue()
	switch call.Effect {
	case effectWrapsFunc:
		w.store(results.field("0"), args[0])
		return results
	case effectBinds:
		return w.call(args[1], args[0])
	case effectDefinesFlag:
		w.defineFlag(call, args, results.field("0"))
		return results
	case effectParsesFlags:
		w.parseFlags(w.flagSetOf(call, args))
	case effectNone:
	}
	w.handedOver = w.handedOver || call.HandsOver
	for i, a := range call.Arguments {
		w.pass(args[i], a)
	}
	return results
}

func (w *walker) pass(v value, a argument) {
	switch a.Role {
	case roleUnread:
	case roleRead:
		w.readAll(v)
	case roleUpdated:
		w.readAll(v)
		w.write(v.targets(), a.Spelling)
	case roleWritten:
		w.read(v)
		w.write(v.targets(), a.Spelling)
	case roleCalled:
		w.read(v)
		for _, c := range v.reachable().closures() {
			// The library may keep the func for later, so a hand-over in it says nothing of the code that follows.
			handedOver := w.handedOver
			w.readAll(w.enter(c, nil))
			w.handedOver = handedOver
		}
	case roleCommand:
		w.runCommands(v)
	case roleTravels:
		w.runAsTasks(v.reachable())
	case roleConnector:
		w.runConnector(v)
	}
}

// commandBranch is the one branch that all of a program's subcommands are the arms of.
const commandBranch = -1

func (w *walker) runCommands(command value) {
	outer, handedOver := w.arm, w.handedOver
	for _, c := range command.reachable().closures() {
		if !w.commands[c] {
			w.commands[c] = true
			w.arm = &arm{outer, commandBranch, len(w.commands)}
			w.enter(c, nil)
			w.arm, w.handedOver = outer, handedOver
		}
	}
}

// runAsTasks walks funcs as a task runs them, and then the funcs that they return, such as an iter.Seq.
func (w *walker) runAsTasks(funcs value) {
	inTask, handedOver := w.inTask, w.handedOver
	if !inTask {
		w.inTask, w.shippedIn = true, w.arm
	}
	for _, c := range funcs.closures() {
		w.shipped++
		results := w.enter(c, nil)
		w.readAll(results)
		for _, returned := range results.field("0").sources().closures() {
			w.enter(returned, nil)
		}
	}
	w.inTask, w.handedOver = inTask, handedOver
}

// runConnector walks a source or a sink. It stays on the driver, and the Reader or Writer of its plan travels.
func (w *walker) runConnector(connector value) {
	callMethod := func(name string) value {
		var results value
		for _, c := range w.methodsOf(connector, name).closures() {
			results = append(results, w.enter(c, nil)...)
		}
		return results.field("0")
	}
	callMethod("Name")
	callMethod("Check")
	reader := w.methodsOf(callMethod("Plan").field("Reader"), "Read")
	writer := w.methodsOf(callMethod("Begin").field("Writer"), "Write")
	w.runAsTasks(slices.Concat(reader, writer))
	callMethod("Commit")
	callMethod("Abort")
}
