package flint_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/flint/flint"
)

func ExampleMapConcurrent() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		fmt.Fprint(w, len(r.Form.Get("word")))
	}))
	defer service.Close()
	address := service.URL

	// Each task has up to 16 requests in flight.
	lengths := flint.MapConcurrent(of("fig", "pear", "lemon"), 16, func(tc *flint.TaskContext, word string) (string, error) {
		request, err := http.NewRequestWithContext(tc.Context(), http.MethodGet, address+"?word="+word, nil)
		if err != nil {
			return "", flint.Permanent(err)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return word + ":" + string(body), err
	})
	show(lengths)
	// Output: [fig:3 pear:4 lemon:5]
}

func ExampleNewExecutorValue() {
	// A client, a pool of connections or a model is made in the same way. This value needs no closing.
	spelling := flint.NewExecutorValue(sc, func(context.Context) (*strings.Replacer, error) {
		return strings.NewReplacer("colour", "color", "grey", "gray"), nil
	}, nil)
	show(flint.Map(of("grey", "colours"), func(word string) string { return spelling.Value().Replace(word) }))
	// Output: [gray colors]
}

func ExampleTaskContext_Logger() {
	words := flint.MapPartitions(of("fig", ""), func(tc *flint.TaskContext, in iter.Seq[string], yield func(string) bool) error {
		for word := range in {
			if word == "" {
				// On standard error: INFO skipped an empty word stage=0 partition=1 attempt=0 executor=driver
				tc.Logger().Info("skipped an empty word")
			} else if !yield(word) {
				break
			}
		}
		return nil
	})
	show(words)
	// Output: [fig]
}

func ExampleGroupByKeySorted() {
	type payment struct{ Day, Amount int }
	payments := of(flint.KV("ann", payment{3, 5}), flint.KV("bob", payment{1, 7}), flint.KV("ann", payment{1, 10}))
	inOrder := flint.GroupByKeySorted(payments, func(p payment) int { return p.Day })
	showSorted(flint.FlatMapValues(inOrder, func(payments flint.Group[payment]) (runningTotals []int) {
		total := 0
		for p := range payments.All() {
			total += p.Amount
			runningTotals = append(runningTotals, total)
		}
		return runningTotals
	}))
	// Output: [{ann 10} {ann 15} {bob 7}]
}

func ExampleTopByKey() {
	scores := of(flint.KV("ann", 7), flint.KV("bob", 4), flint.KV("ann", 9), flint.KV("ann", 8))
	showSorted(flint.TopByKey(scores, 2, cmp.Compare[int]))
	// Output: [{ann [9 8]} {bob [4]}]
}

func ExampleDistinctBy() {
	showSorted(flint.DistinctBy(of("fig", "Pear", "FIG", "pear"), strings.ToLower))
	// Output: [Pear fig]
}

func ExampleJoinBy() {
	type (
		customer struct {
			ID   int
			Name string
		}
		order struct{ ID, Customer int }
		item  struct {
			Order   int
			Product string
		}
		namedOrder struct {
			ID       int
			Customer string
		}
	)
	customers := of(customer{1, "ann"}, customer{2, "bob"})
	orders := of(order{10, 1}, order{11, 2})
	items := of(item{10, "fig"}, item{10, "pear"}, item{11, "lime"})

	named := flint.JoinBy(orders, customers,
		func(o order) int { return o.Customer }, func(c customer) int { return c.ID },
		func(o order, c customer) namedOrder { return namedOrder{o.ID, c.Name} })
	showSorted(flint.JoinBy(named, items,
		func(o namedOrder) int { return o.ID }, func(i item) int { return i.Order },
		func(o namedOrder, i item) string { return o.Customer + ":" + i.Product }))
	// Output: [ann:fig ann:pear bob:lime]
}

func ExampleLeftOuterJoinBy() {
	showSorted(flint.LeftOuterJoinBy(of("fig", "pear"), of("FIG"), strings.ToLower, strings.ToLower,
		func(word string, match flint.Optional[string]) string { return fmt.Sprint(word, ":", match.Present) }))
	// Output: [fig:true pear:false]
}

func ExampleQuantiles() {
	latencies := of(40*time.Millisecond, 10*time.Millisecond, 2*time.Second, 20*time.Millisecond)
	fmt.Println(flint.Quantiles(ctx, latencies, []float64{0, 0.5, 0.95}))
	// Output: [10ms 20ms 2s] <nil>
}

func ExampleApproxQuantiles() {
	// The exact values are 500 and 990.
	estimates, err := flint.ApproxQuantiles(ctx, sc.Range(1, 1001, 1), []float64{0.5, 0.99}, 0.01)
	fmt.Printf("%.0f %v\n", estimates, err)
	// Output: [498 983] <nil>
}

func ExampleShow() {
	type person struct {
		Name  string
		Age   flint.Optional[int]
		Email *string
	}
	people := of(
		person{"Ann", flint.Optional[int]{Value: 41, Present: true}, new("ann@example.com")},
		person{Name: "Bob"},
		person{Name: "Cy"},
	)
	if err := flint.Show(ctx, people, 2); err != nil {
		fmt.Println(err)
	}
	// Output:
	// +------+------+-----------------+
	// | Name |  Age | Email           |
	// +------+------+-----------------+
	// | Ann  |   41 | ann@example.com |
	// | Bob  | NULL | NULL            |
	// +------+------+-----------------+
	// only showing the first 2 rows
}

func ExampleCoalesceToSize() {
	folder, _ := os.MkdirTemp("", "small")
	defer os.RemoveAll(folder)
	_ = os.WriteFile(folder+"/lines", []byte(strings.Repeat("123456789\n", 1000)), 0o600)

	lines := sc.TextFile(folder, flint.Partitions(100))
	fmt.Println(flint.CoalesceToSize(lines, 5000).NumPartitions(ctx))
	// Output: 2 <nil>
}
