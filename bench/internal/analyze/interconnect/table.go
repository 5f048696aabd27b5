// Package interconnect knows the nominal bandwidth of common interconnects, and reads the peak that a user names.
package interconnect

import "strconv"

// A Class is a kind of link, which settles what share of the peak and what latency are healthy.
type Class string

// The classes.
const (
	GPU     Class = "GPU link"
	PCIe    Class = "PCIe"
	Network Class = "network"
)

// A Link is an interconnect.
type Link struct {
	Name  string
	Class Class
	// GBs is decimal GB/s in one direction. Every link here carries as much the other way at the same time.
	GBs float64
	// Of says what the figure is the bandwidth of.
	Of     string
	Source string
	// Peers, if not 0, says that a GPU has one such link to each of up to so many others.
	Peers int
	// Sockets says that TCP sockets may be all that the link offers.
	Sockets bool
}

const (
	bekman   = "https://github.com/stas00/ml-engineering/blob/0030e63f5275/network/README.md"
	lockwood = "https://glennklockwood.com/garden/slingshot"
	lineRate = "the line rate in the name, over 8"
)

var named = []Link{
	{Name: "nvlink2", Class: GPU, GBs: 150, Of: "the 6 links of a V100", Source: bekman},
	{Name: "nvlink3", Class: GPU, GBs: 300, Of: "the 12 links of an A100", Source: bekman},
	{Name: "nvlink4", Class: GPU, GBs: 450, Of: "the 18 links of an H100, H200 or GH200", Source: bekman},
	{Name: "nvlink5", Class: GPU, GBs: 900, Of: "the 18 links of a B200 or GB200", Source: bekman},
	{Name: "xgmi-mi250", Class: GPU, GBs: 50, Of: "one link of an MI250X", Source: bekman},
	{Name: "xgmi-mi300", Class: GPU, GBs: 64, Of: "one link of an MI300X or MI325X, which has one to each of 7 peers", Source: bekman, Peers: 7},
	{Name: "pcie3", Class: PCIe, GBs: 15.75, Of: "16 lanes", Source: "8 GT/s a lane, less the 128b/130b code"},
	{Name: "pcie4", Class: PCIe, GBs: 31, Of: "16 lanes", Source: bekman},
	{Name: "pcie5", Class: PCIe, GBs: 63, Of: "16 lanes", Source: bekman},
	{Name: "pcie6", Class: PCIe, GBs: 121, Of: "16 lanes", Source: bekman},
	{Name: "ib-edr", Class: Network, GBs: 12.5, Of: "one InfiniBand port of 100 Gb/s", Source: bekman},
	{Name: "ib-hdr", Class: Network, GBs: 25, Of: "one InfiniBand port of 200 Gb/s", Source: bekman},
	{Name: "ib-ndr", Class: Network, GBs: 50, Of: "one InfiniBand port of 400 Gb/s", Source: bekman},
	{Name: "ib-xdr", Class: Network, GBs: 100, Of: "one InfiniBand port of 800 Gb/s", Source: bekman},
	{Name: "slingshot10", Class: Network, GBs: 12.5, Of: "one adapter of 100 Gb/s", Source: lockwood},
	{Name: "slingshot11", Class: Network, GBs: 25, Of: "one adapter of 200 Gb/s", Source: lockwood},
	ethernet(10), ethernet(25), ethernet(50), ethernet(100),
	ethernet(200), ethernet(400), ethernet(800),
}

func ethernet(gigabits int) Link {
	name := strconv.Itoa(gigabits)
	return Link{Name: "eth" + name, Class: Network, GBs: float64(gigabits) / 8, Of: "one Ethernet port of " + name + " Gb/s", Source: lineRate, Sockets: true}
}
