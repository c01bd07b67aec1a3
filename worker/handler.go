package worker

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Handler serves /metrics, /healthz and /readyz. The last two answer 200, or 503
// with a reason a line: /healthz while any component waits for something that is
// unavailable, and /readyz while the worker cannot take input.
func (w *Worker) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(w.Collector(), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(rw http.ResponseWriter, _ *http.Request) {
		answer(rw, unhealthy(w.Status(), false))
	})
	mux.HandleFunc("GET /readyz", func(rw http.ResponseWriter, _ *http.Request) {
		all := w.Status()
		reasons := unhealthy(all, true)
		if len(all) == 0 {
			reasons = append(reasons, "no topology is running")
		}
		for _, status := range all {
			if status.Draining {
				reasons = append(reasons, status.Topology+": draining")
			}
		}
		answer(rw, reasons)
	})
	return mux
}

func unhealthy(all []Status, spoutsOnly bool) (reasons []string) {
	for _, status := range all {
		for _, c := range status.Components {
			if c.Unhealthy != "" && (c.Spout || !spoutsOnly) {
				reasons = append(reasons, fmt.Sprintf("%s/%s: %s", status.Topology, c.Ref, c.Unhealthy))
			}
		}
	}
	return reasons
}

func answer(rw http.ResponseWriter, reasons []string) {
	if len(reasons) > 0 {
		http.Error(rw, strings.Join(reasons, "\n"), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(rw, "ok")
}
