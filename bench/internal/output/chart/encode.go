package chart

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"html"
	"image/png"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/output/stamp"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Format is a type of image file, and its extension.
type Format string

// The formats.
const (
	PNG Format = "png"
	SVG Format = "svg"
	PDF Format = "pdf"
)

// Formats lists all formats.
func Formats() []Format { return []Format{PNG, SVG, PDF} }

// A PNG has fullDPI, unless it would then have more than maxPixels.
const (
	fullDPI   = 300
	maxPixels = 60e6
)

// Encode returns the content of the figure's file, which [stamp.Intact] recognises.
func (f Figure) Encode(format Format) ([]byte, error) {
	switch format {
	case PNG:
		return f.png()
	case SVG:
		element, err := f.svg(` xmlns="http://www.w3.org/2000/svg"`)
		return stamp.Markup([]byte(`<?xml version="1.0" encoding="UTF-8"?>` + "\n" + element)), err
	case PDF:
		return f.pdf()
	}
	return nil, fmt.Errorf("unknown format %q", format)
}

// Element returns the figure as an svg element for an HTML page. All text in it is escaped.
func (f Figure) Element() (string, error) { return f.svg("") }

// Each calls do for every figure, on all processors, and returns the first error.
func Each(figures []Figure, do func(int, Figure) error) error {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 16)) // each holds an image of some 10 MB
	for i, f := range figures {
		group.Go(func() error { return do(i, f) })
	}
	return group.Wait()
}

// svg gives the drawing of gonum/plot a root with a title, and fonts to fall back on that have the same widths.
func (f Figure) svg(attributes string) (string, error) {
	height, drawOn := f.layOut()
	canvas := vgsvg.New(f.width(), height)
	drawOn(draw.New(canvas))
	var out strings.Builder
	if _, err := canvas.WriteTo(&out); err != nil {
		return "", err
	}
	_, content, _ := strings.Cut(out.String(), "<g ")
	// A label cannot match, since its quotes are escaped.
	content = strings.ReplaceAll(content, `style="font-family:Liberation Serif;font-variant:normal;font-weight:normal;font-style:normal;`, `style="`)
	return fmt.Sprintf(`<svg%s width="%.5gpt" height="%.5gpt" viewBox="0 0 %.5[2]g %.5[3]g" role="img" font-family="'Liberation Serif','Times New Roman',Times,serif">`+"\n<title>%[4]s</title>\n<g %s",
		attributes, f.width().Points(), height.Points(), html.EscapeString(printable(f.Title, maxRunes)), content), nil
}

// png adds the resolution, which Go's encoder leaves out, and the stamp.
func (f Figure) png() ([]byte, error) {
	height, drawOn := f.layOut()
	dpi := min(fullDPI, math.Floor(math.Sqrt(maxPixels/float64(f.width()/vg.Inch*height/vg.Inch))))
	canvas := vgimg.NewWith(vgimg.UseWH(f.width(), height), vgimg.UseDPI(int(dpi)))
	drawOn(draw.New(embeddedFont{canvas}))
	var out bytes.Buffer
	if err := png.Encode(&out, canvas.Image()); err != nil {
		return nil, err
	}
	const (
		headerEnd = 8 + 25 // the signature and IHDR
		endLength = 12     // IEND
		keyword   = "Comment\x00"
	)
	encoded := out.Bytes()
	perMetre := binary.BigEndian.AppendUint32(nil, uint32(math.Round(dpi/0.0254)))
	file := appendChunk(slices.Clone(encoded[:headerEnd]), "pHYs", 9, func(file []byte) []byte {
		return slices.Concat(file, perMetre, perMetre, []byte{1})
	})
	file = append(file, encoded[headerEnd:len(encoded)-endLength]...)
	file = appendChunk(file, "tEXt", len(keyword)+stamp.Length, func(file []byte) []byte { return stamp.Append(append(file, keyword...)) })
	return append(file, encoded[len(encoded)-endLength:]...), nil
}

func appendChunk(file []byte, kind string, length int, appendData func([]byte) []byte) []byte {
	file = binary.BigEndian.AppendUint32(file, uint32(length))
	start := len(file)
	file = appendData(append(file, kind...))
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[start:]))
}
