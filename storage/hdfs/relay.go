package hdfs

import (
	"bytes"
	"context"
	"errors"
	"math"
	"net"
	"time"
)

const (
	// leaseRenewal is half of the time after which another client may take a file over, as in Hadoop's client.
	leaseRenewal = 30 * time.Second
	// relayedFailure is the class of the exception by which the library is told of an error that is not the NameNode's.
	relayedFailure = "flint.RelayedFailure"
)

// relay is what the library takes for its connection to a NameNode. The library writes a whole packet at a time,
// and reads its reply before it writes another.
type relay struct {
	net.Conn // nil, since the library calls only the methods below
	ctx      context.Context
	system   *system
	reply    bytes.Reader

	wantsOpenBlock bool // is set before the blocks are asked for

	holdsLease bool
	renewed    time.Time
	pipeline   []message // the DataNodes of the block that is being written
}

func (r *relay) Read(p []byte) (int, error) { return r.reply.Read(p) }
func (r *relay) Close() error               { return nil }

func (r *relay) Write(p []byte) (int, error) {
	request := packet(p)
	if string(p) == preamble || request.callID() == handshakeCallID {
		return len(p), nil // the nameService greets the NameNodes itself
	}
	result, err := r.answer(request)
	// A failed write would make the library refuse all calls for a while, so every failure is an exception to it.
	thrown, ok := errors.AsType[*exception](err)
	if err != nil && !ok {
		thrown = &exception{class: relayedFailure, trace: err.Error()}
	}
	r.reply.Reset(newReply(request.callID(), result, thrown))
	return len(p), nil
}

// answer passes a request on, and amends those in which the library falls short.
// The numbers of the fields are those of Hadoop's ClientNamenodeProtocol.proto and hdfs.proto.
func (r *relay) answer(request packet) (message, error) {
	switch request.method() {
	case "renewLease":
		return r.renewLease(request)
	case "getServerDefaults":
		return r.serverDefaults(request)
	case "create":
		r.holdsLease = true
		// The library cannot write stripes. In an erasure-coded folder it would write a file without parity.
		const flags, create, shouldReplicate = 4, 0x01, 0x80
		return r.pass(request.withArguments(message{}.withNumber(flags, create|shouldReplicate)))
	case "addBlock":
		return r.addBlock(request)
	case "getBlockLocations":
		if r.wantsOpenBlock {
			return r.allBlocks(request)
		}
	}
	return r.pass(request)
}

func (r *relay) pass(request packet) (message, error) {
	reply, err := r.system.names.send(r.ctx, request)
	if err != nil {
		return nil, err
	}
	return reply.result(), nil
}

// renewLease drops most of the library's renewals, which come every second, and even from a reader.
func (r *relay) renewLease(request packet) (message, error) {
	if time.Since(r.renewed) < leaseRenewal || !r.holdsLease {
		return nil, nil
	}
	r.renewed = time.Now()
	return r.pass(request)
}

// serverDefaults asks once for all sessions.
func (r *relay) serverDefaults(request packet) (message, error) {
	if known := r.system.defaults.Load(); known != nil {
		return *known, nil
	}
	result, err := r.pass(request)
	if err == nil {
		r.system.defaults.Store(&result)
	}
	return result, err
}

// addBlock asks for DataNodes other than those that are known to be dead.
func (r *relay) addBlock(request packet) (message, error) {
	const excludeNodes, block, locations = 4, 1, 3
	var exclusions message
	for _, node := range r.system.dead.list() {
		exclusions = exclusions.withBytes(excludeNodes, node)
	}
	result, err := r.pass(request.withArguments(exclusions))
	if _, refused := errors.AsType[*exception](err); refused && exclusions != nil {
		// There may be no others, and they may be back.
		result, err = r.pass(request)
	}
	r.pipeline = result.nested(block).repeated(locations)
	return result, err
}

// allBlocks adds the block that is being written to a file's others. The NameNode names it apart from them,
// where the library does not look, for as long as it knows of no byte in it.
func (r *relay) allBlocks(request packet) (message, error) {
	const length, located, blocks, lastBlock, offset = 3, 1, 2, 4, 2
	result, err := r.pass(request.withArguments(message{}.withNumber(length, math.MaxInt64/2)))
	file := result.nested(located)
	listed, last := file.repeated(blocks), file.nested(lastBlock)
	if last == nil || len(listed) > 0 && listed[len(listed)-1].number(offset) == last.number(offset) {
		return result, err
	}
	return message{}.withBytes(located, message(bytes.Clone(file)).withBytes(blocks, last)), nil
}
