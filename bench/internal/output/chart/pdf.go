package chart

import (
	"bytes"
	"fmt"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
)

// A PDF would otherwise differ each time by its dates and the order of its fonts. vgpdf has no way to set these for one file.
func init() {
	fpdf.SetDefaultCreationDate(time.Unix(0, 0).UTC())
	fpdf.SetDefaultModificationDate(time.Unix(0, 0).UTC())
	fpdf.SetDefaultCatalogSort(true)
}

func (f Figure) pdf() (file []byte, err error) {
	// gonum/plot prepares the font in a temporary folder, and panics if it cannot.
	defer func() {
		if failure := recover(); failure != nil {
			file, err = nil, fmt.Errorf("%v", failure)
		}
	}()
	height, drawOn := f.layOut()
	canvas := pdfCanvas{vgpdf.New(f.width(), height)}
	drawOn(draw.New(embeddedFont{canvas}))
	var out bytes.Buffer
	_, err = canvas.WriteTo(&out)
	return out.Bytes(), err
}

// pdfCanvas makes up for vgpdf's font, which takes bytes of Windows-1252 and would garble even µ.
type pdfCanvas struct{ *vgpdf.Canvas }

// FillString writes text that the font's encoding has, and draws the outlines of any other.
func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	if encoded, err := charmap.Windows1252.NewEncoder().String(text); err == nil {
		c.Canvas.FillString(face, at, encoded)
		return
	}
	var buffer sfnt.Buffer
	em := fixed.Int26_6(face.Face.UnitsPerEm())
	scale := face.Font.Size / vg.Length(em)
	for _, r := range text {
		glyph, _ := face.Face.GlyphIndex(&buffer, r) // on an error it is the glyph for what is missing
		if segments, err := face.Face.LoadGlyph(&buffer, glyph, em, nil); err == nil && len(segments) > 0 {
			c.Fill(outline(segments, at, scale))
		}
		at.X += face.Width(string(r))
	}
}

func outline(segments sfnt.Segments, origin vg.Point, scale vg.Length) vg.Path {
	var (
		path vg.Path
		last vg.Point
	)
	for _, s := range segments {
		var p [3]vg.Point
		for i, arg := range s.Args {
			p[i] = origin.Add(vg.Point{X: vg.Length(arg.X), Y: -vg.Length(arg.Y)}.Scale(scale))
		}
		switch s.Op {
		case sfnt.SegmentOpMoveTo:
			path.Move(p[0])
			last = p[0]
		case sfnt.SegmentOpLineTo:
			path.Line(p[0])
			last = p[0]
		case sfnt.SegmentOpQuadTo:
			// PDF has only cubic curves.
			path.CubeTo(last.Add(p[0].Scale(2)).Scale(1.0/3), p[1].Add(p[0].Scale(2)).Scale(1.0/3), p[1])
			last = p[1]
		case sfnt.SegmentOpCubeTo:
			path.CubeTo(p[0], p[1], p[2])
			last = p[2]
		}
	}
	return path
}
