package nccldebug

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

const info = "gpu7:11:12 [0] NCCL INFO "

var lines = map[string]Fact{
	info + "Using network AWS Libfabric":                                         {Kind: Network, Host: "gpu7", Value: "AWS Libfabric"},
	"[2026-01-01 10:00:00] " + info + "Using network IB":                         {Kind: Network, Host: "gpu7", Value: "IB"},
	info + "NET/OFI Selected provider is efa, fabric is efa (found 4 nics)":      {Kind: Provider, Host: "gpu7", Value: "efa"},
	info + "NET/IB : Using [0]a:1/IB [1]b:1/RoCE [RO]; OOB ib0:10.0.0.1<0>":      {Kind: Adapters, Host: "gpu7", Value: "2"},
	info + "Channel 03/0 : 1[1] -> 9[1] [send] via NET/IBext_v8/7(2)/GDRDMA":     {Kind: Route, Host: "gpu7", Value: NetDirect},
	info + "Ring 00 : 1 -> 2 [receive] via NET/Socket/0":                         {Kind: Route, Host: "gpu7", Value: Socket},
	info + "Channel 00 : 0[1000] -> 1[2000] via direct shared memory":            {Kind: Route, Host: "gpu7", Value: SHM},
	info + "Channel 00/08 :    0   1":                                            {Kind: Channels, Value: "8"},
	info + "24 coll channels, 24 collnet channels, 16 nvls channels":             {Kind: Channels, Value: "24"},
	info + "NCCL_IB_DISABLE set by environment to 1.":                            {Kind: Setting, Value: "NCCL_IB_DISABLE=1"},
	info + "4096 Bytes -> Algo 0 proto 1 time 9.5":                               {Kind: Choice, Value: "Tree/LL128", Bytes: 4096},
	info + "AllReduce: 64 Bytes -> Algo NVLS_TREE proto SIMPLE channel{Lo..Hi}=": {Kind: Choice, Value: "NVLSTree/Simple", Call: "AllReduce", Bytes: 64},
	info + "Channel 00/0 : 0[0] -> 1[1]":                                         {},
	info + "Connected all rings":                                                 {},
	"NCCL version 2.23.4":                                                        {},
}

func TestLines(t *testing.T) {
	for line, want := range lines {
		var d Digest
		d.Add("a", 1, []byte(line))
		var got Fact
		for _, got = range d.Between("a", 0, 2) {
			got.Line, got.Text = 0, ""
		}
		require.Equal(t, want, got, line)
	}
}

func TestRepeatsAreKeptOnceARun(t *testing.T) {
	var d Digest
	for _, line := range []int{1, 2, 3, 9, 10} {
		d.Add("a", line, fmt.Appendf(nil, info+"Channel %02d/0 : 0[0] -> 1[1] via P2P/CUMEM", line))
	}
	require.Len(t, d.Between("a", 0, 9), 1)
	require.Len(t, d.Between("a", 9, 99), 1)
}

func TestMemoryIsBounded(t *testing.T) {
	var d Digest
	for line := range maxFileFacts + 10 {
		d.Add("a", line, fmt.Appendf(nil, "h%d:1:1 [0] NCCL INFO Using network IB", line))
	}
	d.Add("b", 1, []byte(info+"Using network IB"))
	require.Len(t, d.Between("a", 0, math.MaxInt), maxFileFacts)
	require.Equal(t, []string{"a"}, d.Full)
	require.Equal(t, []string{"a", "b"}, d.Paths())
}

func FuzzAdd(f *testing.F) {
	for line := range lines {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var d Digest
		d.Add("a", 1, line)
		for _, fact := range d.Between("a", 0, 2) {
			require.LessOrEqual(t, len(fact.Text), maxText+len("…"))
		}
	})
}
