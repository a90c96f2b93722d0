package wire

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/flint/flint/internal/model/task"
)

// filled returns a T with another value in each field, so a field that a conversion misses or swaps shows.
func filled[T any]() (value T) {
	next := int64(0)
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		next++
		switch {
		case v.CanInt():
			v.SetInt(next)
		case v.CanUint():
			v.SetUint(uint64(next))
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		case v.Kind() == reflect.String:
			v.SetString(string(rune('A' + next)))
		case v.Kind() == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		default:
			for _, field := range v.Fields() {
				fill(field)
			}
		}
	}
	fill(reflect.ValueOf(&value).Elem())
	return value
}

func travel[M proto.Message](t *testing.T, message M) M {
	t.Helper()
	data, err := proto.Marshal(message)
	arrived := message.ProtoReflect().New().Interface().(M)
	if err := errors.Join(err, proto.Unmarshal(data, arrived)); err != nil {
		t.Fatal(err)
	}
	return arrived
}

func survives[T any](t *testing.T, roundTrip func(T) T) {
	t.Helper()
	if want, got := filled[T](), roundTrip(filled[T]()); !reflect.DeepEqual(got, want) {
		t.Errorf("a field of %T needs a place in executor.proto: sent %+v, got %+v", want, want, got)
	}
}

func TestEveryFieldTravels(t *testing.T) {
	blob, open := NewBatcher[*Report](nil).Blob, new(Assembler).Open
	survives(t, func(v task.Launch) task.Launch { return travel(t, FromLaunch(v, blob)).Task(open) })
	survives(t, func(v task.Release) task.Release { return travel(t, FromRelease(v)).Task() })
	survives(t, func(v task.Executor) task.Executor {
		arrived := travel(t, FromExecutor(v)).Task()
		arrived.LogURL = v.LogURL // the driver sets it, and only its pages use it
		return arrived
	})
	survives(t, func(v task.Block) task.Block { return travel(t, FromBlock(v)).Task() })
	survives(t, func(v task.Outcome) task.Outcome {
		_, outcome := travel(t, FromOutcome(1, v, blob)).Task(open)
		return outcome
	})
}

func TestValuesOfAnySizeArriveInOrderInSmallMessages(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	var parts Assembler
	var sent, arrived [][]byte
	batch := NewBatcher(func(part *Part, reports []*Report) error {
		message := travel(t, &Reports{Part: part, Reports: reports})
		if size := proto.Size(message); size > 4*PartSize {
			t.Errorf("a message has %d bytes", size)
		}
		parts.Add(message.Part)
		for _, report := range message.Reports {
			_, outcome := report.Task(parts.Open)
			arrived = append(arrived, outcome.Value, outcome.Accumulators)
		}
		return parts.Err()
	})
	sizes := []int{0, 1, PartSize, PartSize + 1, 3 * PartSize}
	for _, first := range sizes {
		for _, second := range sizes {
			value, updates := make([]byte, first), make([]byte, second)
			_, _ = random.Read(value[:min(first, 64)])
			_, _ = random.Read(updates[max(0, second-64):])
			sent = append(sent, value, updates)
			batch.Add(FromOutcome(0, task.Outcome{Value: value, Accumulators: updates}, batch.Blob))
		}
	}
	if err := batch.Flush(); err != nil || len(arrived) != len(sent) {
		t.Fatalf("%d of %d values arrived: %v", len(arrived), len(sent), err)
	}
	for i := range sent {
		if !bytes.Equal(arrived[i], sent[i]) {
			t.Errorf("value %d changed", i)
		}
	}
}

func TestSmallItemsShareAMessage(t *testing.T) {
	var batches []int
	batch := NewBatcher(func(_ *Part, reports []*Report) error {
		batches = append(batches, len(reports))
		return nil
	})
	for id := range task.ID(1000) {
		batch.Add(FromOutcome(id, task.Outcome{}, batch.Blob))
	}
	if err := batch.Flush(); err != nil || !reflect.DeepEqual(batches, []int{1000}) {
		t.Errorf("sent batches of %v: %v", batches, err)
	}
}

func TestPartsThatDoNotAddUpAreRefused(t *testing.T) {
	for name, parts := range map[string][]*Part{
		"too large":     {{Total: MaxBlob + 1}},
		"negative":      {{Total: -1}},
		"overflowing":   {{Total: 1, Data: []byte("ab")}},
		"another total": {{Total: 2, Data: []byte("a")}, {Total: 3, Data: []byte("b")}},
		"unfinished":    {{Total: 2, Data: []byte("a")}},
	} {
		var a Assembler
		for _, part := range parts {
			a.Add(part)
		}
		if value := a.Open(&Blob{SentAhead: true}); value != nil || a.Err() == nil {
			t.Errorf("%s: got %q, %v", name, value, a.Err())
		}
	}
}
