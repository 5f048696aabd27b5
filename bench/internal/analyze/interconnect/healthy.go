package interconnect

import "fmt"

// Health is the range in which a sound machine lies: its share of the peak at large sizes, and the µs of a small collective.
type Health struct {
	Share, Latency [2]float64
	// on and latencyOn end a sentence about each.
	on, latencyOn string
}

// Healthy returns the usual ranges of the class.
func (c Class) Healthy() Health {
	switch c {
	case GPU:
		return Health{[2]float64{0.85, 0.95}, [2]float64{10, 30}, "on GPU links", "on GPU links"}
	case PCIe:
		return Health{[2]float64{0.70, 0.85}, [2]float64{20, 50}, "on PCIe", "on PCIe"}
	}
	return Health{[2]float64{0.75, 0.90}, [2]float64{50, 150}, "across nodes", "on InfiniBand"}
}

// Shares writes the range of Share, like "85–95% on GPU links".
func (h Health) Shares() string {
	return fmt.Sprintf("%.0f–%.0f%% %s", 100*h.Share[0], 100*h.Share[1], h.on)
}

// Latencies writes the range of Latency, like "10–30 µs on GPU links".
func (h Health) Latencies() string {
	return fmt.Sprintf("%.0f–%.0f µs %s", h.Latency[0], h.Latency[1], h.latencyOn)
}
