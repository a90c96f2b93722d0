package hdfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"google.golang.org/protobuf/encoding/protowire"
)

// This file has the little of Hadoop's RPC that Flint speaks itself. A packet is a length of four bytes and then
// protobuf messages, each with its own length. The numbers of the fields are those of Hadoop's RpcHeader.proto,
// ProtobufRpcEngine.proto and IpcConnectionContext.proto.

const (
	clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
	// preamble starts a connection: RPC version 9, the default service class, and no authentication.
	preamble        = "hrpc\x09\x00\x00"
	handshakeCallID = -3
	// maxReply is Hadoop's default for ipc.maximum.response.length.
	maxReply = 128 << 20
)

var errNotRPC = errors.New("the answer is not Hadoop's RPC: check that the port is the NameNode's RPC port")

// message is an encoded protobuf message.
type message []byte

func (m message) withBytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) withString(field protowire.Number, value string) message {
	return m.withBytes(field, []byte(value))
}

func (m message) withNumber(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) withBool(field protowire.Number, value bool) message {
	return m.withNumber(field, protowire.EncodeBool(value))
}

// values returns the encoded values of a field.
func (m message) values(field protowire.Number) (found [][]byte) {
	for len(m) > 0 {
		number, _, length := protowire.ConsumeField(m)
		if length < 0 {
			break
		}
		if number == field {
			found = append(found, m[protowire.SizeTag(field):length])
		}
		m = m[length:]
	}
	return found
}

// last returns the value that counts for a field that is not repeated, or nil.
func (m message) last(field protowire.Number) []byte {
	found := m.values(field)
	if len(found) == 0 {
		return nil
	}
	return found[len(found)-1]
}

func (m message) number(field protowire.Number) uint64 {
	value, _ := protowire.ConsumeVarint(m.last(field))
	return value
}

func (m message) nested(field protowire.Number) message {
	value, _ := protowire.ConsumeBytes(m.last(field))
	return value
}

func (m message) text(field protowire.Number) string { return string(m.nested(field)) }

func (m message) repeated(field protowire.Number) (all []message) {
	for _, encoded := range m.values(field) {
		value, _ := protowire.ConsumeBytes(encoded)
		all = append(all, value)
	}
	return all
}

// packet is a request, with a header, a method and arguments, or a reply, with a header and a result.
type packet []byte

func newPacket(messages ...message) packet {
	p := make(packet, 4)
	for _, m := range messages {
		p = protowire.AppendBytes(p, m)
	}
	binary.BigEndian.PutUint32(p, uint32(len(p)-4))
	return p
}

func readPacket(r io.Reader) (packet, error) {
	p := make(packet, 4)
	if _, err := io.ReadFull(r, p); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(p)
	if length > maxReply {
		return nil, errNotRPC
	}
	p = append(p, make([]byte, length)...)
	if _, err := io.ReadFull(r, p[4:]); err != nil {
		return nil, err
	}
	if p.message(0) == nil {
		return nil, errNotRPC
	}
	return p, nil
}

// message returns the packet's message at an index, or nil.
func (p packet) message(index int) message {
	rest := p[4:]
	for i := 0; ; i++ {
		m, length := protowire.ConsumeBytes(rest)
		if length < 0 || i == index {
			return m
		}
		rest = rest[length:]
	}
}

func callHeader(clientID []byte, callID int32) message {
	const protocolBuffer, finalPacket = 2, 0
	return message{}.withNumber(1, protocolBuffer).withNumber(2, finalPacket).
		withNumber(3, protowire.EncodeZigZag(int64(callID))).withBytes(4, clientID)
}

func handshake(clientID []byte, user string) []byte {
	connection := message{}.withBytes(2, message{}.withString(1, user)).withString(3, clientProtocol)
	return append([]byte(preamble), newPacket(callHeader(clientID, handshakeCallID), connection)...)
}

func newRequest(clientID []byte, callID int32, method string, arguments message) packet {
	name := message{}.withString(1, method).withString(2, clientProtocol).withNumber(3, 1)
	return newPacket(callHeader(clientID, callID), name, arguments)
}

func (p packet) callID() int32  { return int32(protowire.DecodeZigZag(p.message(0).number(3))) }
func (p packet) method() string { return p.message(1).text(1) }

// withArguments adds fields to a request. One that is not repeated takes the place of the field that it had.
func (p packet) withArguments(more message) packet {
	return newPacket(p.message(0), p.message(1), slices.Concat(p.message(2), more))
}

// The statuses of a reply. After a fatal one the NameNode closes the connection.
const (
	statusSuccess = iota
	statusError
	statusFatal
)

// newReply returns a failure if thrown is not nil.
func newReply(callID int32, result message, thrown *exception) packet {
	header := message{}.withNumber(1, uint64(callID))
	if thrown != nil {
		return newPacket(header.withNumber(2, statusError).withString(4, thrown.class).withString(5, thrown.trace))
	}
	return newPacket(header.withNumber(2, statusSuccess), result)
}

func (p packet) result() message { return p.message(1) }
func (p packet) isFatal() bool   { return p.message(0).number(2) == statusFatal }

// exception returns what the NameNode threw, or nil if the reply is a success.
func (p packet) exception() *exception {
	header := p.message(0)
	if header.number(2) == statusSuccess {
		return nil
	}
	return &exception{class: header.text(4), trace: header.text(5)}
}

// exception is a Java exception from a NameNode.
type exception struct{ class, trace string }

// name returns the class without its package.
func (e *exception) name() string { return e.class[strings.LastIndexByte(e.class, '.')+1:] }

func (e *exception) Error() string {
	if e.class == relayedFailure {
		return e.trace
	}
	reason, _, _ := strings.Cut(e.trace, "\n")
	return fmt.Sprintf("%s (%s)", reason, e.name())
}

func (e *exception) Unwrap() error {
	switch e.name() {
	case "FileNotFoundException":
		return fs.ErrNotExist
	case "FileAlreadyExistsException":
		return fs.ErrExist
	case "AccessControlException":
		return fs.ErrPermission
	case "PathIsNotEmptyDirectoryException":
		return syscall.ENOTEMPTY
	}
	return nil
}
