package driver

import "testing"

func BenchmarkTwoTaskJob(b *testing.B) {
	for _, master := range []string{"local[2]", cluster} {
		b.Run(master, func(b *testing.B) {
			a := start(b, master)
			b.ReportAllocs()
			for b.Loop() {
				a.run("echo", 2)
			}
		})
	}
}

func BenchmarkEmptyTasks(b *testing.B) {
	const tasks = 20_000
	for _, master := range []string{"local[2]", cluster, "local-cluster[2,4,64]", "local-cluster[2,16,64]"} {
		b.Run(master, func(b *testing.B) {
			a := start(b, master)
			b.ReportAllocs()
			for b.Loop() {
				a.run("echo", tasks)
			}
			b.ReportMetric(float64(b.N*tasks)/b.Elapsed().Seconds(), "tasks/s")
		})
	}
}

func BenchmarkStartAndClose(b *testing.B) {
	for _, master := range []string{"local[2]", cluster} {
		b.Run(master, func(b *testing.B) {
			for b.Loop() {
				a := start(b, master)
				a.run("echo", 2)
				a.Close()
			}
		})
	}
}
