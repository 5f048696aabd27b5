package interconnect

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFigures(t *testing.T) {
	for text, want := range map[string]float64{
		"450GB/s": 450, "450": 450, "450 GBps": 450, "400Gb/s": 50, "400Gbps": 50, "400Gbit/s": 50, "1.8TB/s": 1800, "500MB/s": 0.5, "1GiB/s": 1.073741824,
	} {
		peaks, err := ParseList(text)
		require.NoError(t, err, text)
		require.InEpsilon(t, want, peaks.Figure.GBs, 1e-9, text)
	}
}

func TestNames(t *testing.T) {
	for text, want := range map[string]string{
		"NVLink-4": "nvlink4", "NDR": "ib-ndr", "InfiniBand HDR": "ib-hdr", "pcie4.0x16": "pcie4", "PCIe Gen5": "pcie5",
		"100GbE": "eth100", "ethernet-100g": "eth100", "slingshot-11": "slingshot11", "slingshot10": "slingshot10",
	} {
		p, err := parse(text)
		require.NoError(t, err, text)
		require.Equal(t, want, p.Name)
	}
	var listing strings.Builder
	require.NoError(t, Print(&listing))
	for _, link := range named {
		p, err := parse(link.Name + ":2")
		require.NoError(t, err)
		require.Equal(t, Peak{link, 2}, p)
		require.Contains(t, listing.String(), "] "+link.Source+"\n")
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"": "neither", "fast": "neither", "-3": "neither", "0": "not the bandwidth", "450gb/s": "bytes or bits", "nvlink": "nvlink2, nvlink3",
		"ib-ndr:0": "count", "ib-ndr:x": "count", "12,5GB/s": "a point for decimals", "nvlink4,pcie5": "at most one",
	} {
		_, err := ParseList(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestOfGPU(t *testing.T) {
	for model, want := range map[string]string{
		"NVIDIA A100-SXM4-80GB": "nvlink3", "NVIDIA A100 80GB PCIe": "", "NVIDIA H100 80GB HBM3": "nvlink4", "NVIDIA H100 NVL": "", "NVIDIA H200": "nvlink4",
		"NVIDIA H200 NVL": "", "NVIDIA GB200": "nvlink5", "Tesla V100-SXM2-32GB": "nvlink2", "AMD Instinct MI300X": "xgmi-mi300", "": "",
	} {
		link, _, _ := OfGPU(model)
		require.Equal(t, want, link.Name, model)
	}
}
