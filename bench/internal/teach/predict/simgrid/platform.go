package simgrid

import (
	"bytes"
	"embed"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed platforms/*.xml
var shipped embed.FS

// Platforms lists the platforms that are built in.
func Platforms() []string { return []string{"flat", "fattree", "dragonfly"} }

// maxPlatform bounds a platform's file, so that naming a device does not fill memory.
const maxPlatform = 256 << 20

// readPlatform returns the content of a file, or else of the built-in platform of that name. path is empty for the latter.
func readPlatform(name string) (content []byte, path string, err error) {
	builtin := strings.TrimSuffix(strings.ReplaceAll(name, "fat-tree", "fattree"), ".xml")
	info, err := os.Stat(name)
	switch {
	case (err != nil || info.IsDir()) && slices.Contains(Platforms(), builtin):
		content, err = shipped.ReadFile("platforms/" + builtin + ".xml")
		return content, "", err
	case errors.Is(err, fs.ErrNotExist):
		return nil, "", fmt.Errorf("there is no platform file %q; the built-in platforms are %s", name, strings.Join(Platforms(), ", "))
	case err != nil:
		return nil, "", err
	case !info.Mode().IsRegular() || info.Size() > maxPlatform:
		return nil, "", fmt.Errorf("the platform %q is not a plain file of at most %d MiB", name, maxPlatform>>20)
	}
	if path, err = filepath.Abs(name); err == nil {
		content, err = os.ReadFile(path)
	}
	return content, path, err
}

// configOf returns the settings in a platform's config element.
func configOf(content []byte) (map[string]string, error) {
	decoder := xml.NewDecoder(bytes.NewReader(content))
	decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil } // only the ASCII in it matters
	var file struct {
		XMLName xml.Name `xml:"platform"`
		Props   []struct {
			ID    string `xml:"id,attr"`
			Value string `xml:"value,attr"`
		} `xml:"config>prop"`
	}
	if err := decoder.Decode(&file); errors.Is(err, io.EOF) {
		return nil, errors.New("it has no <platform> element")
	} else if err != nil {
		return nil, err
	}
	config := map[string]string{}
	for _, prop := range file.Props {
		config[prop.ID] = prop.Value
	}
	return config, nil
}

// settings returns SimGrid's options. By default it corrects latency and bandwidth for TCP on
// one particular cluster. These make a link do what its file says, unless the file has its own word.
func settings(config map[string]string, eager bool) []string {
	model, buffered := "CM02", "0"
	for id := range config {
		if strings.HasPrefix(id, "smpi/") && strings.HasSuffix(id, "-factor") {
			model = "SMPI"
		}
	}
	if own := config["network/model"]; own != "" && !strings.ContainsAny(own, " \t\n*?[") {
		model = own // smpirun would override it, and splits words at these characters
	}
	if eager {
		buffered = "2147483647"
	}
	options := []string{"--cfg=network/model:" + model, "--cfg=surf/precision:1e-12"}
	for _, setting := range [][2]string{
		{"network/crosstraffic", "0"}, {"network/TCP-gamma", "0"}, {"contexts/stack-size", "256"},
		{"smpi/send-is-detached-thresh", buffered}, {"smpi/async-small-thresh", buffered},
	} {
		if _, own := config[setting[0]]; !own {
			options = append(options, "--cfg="+setting[0]+":"+setting[1])
		}
	}
	return options
}
