package cuda_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func onBoth(t *testing.T, f func(t *testing.T, p cuda.Platform)) {
	for _, p := range []cuda.Platform{cuda.CUDA, cuda.HIP} {
		t.Run(p.String(), func(t *testing.T) { f(t, p) })
	}
}

// conform compiles our declarations, after some replacements, with a platform's real header.
func conform(t *testing.T, p cuda.Platform, replacements ...string) (complaints string) {
	t.Helper()
	kit, dir := gputest.Kit(t), t.TempDir()
	files := map[string]string{"native.h": string(must(os.ReadFile("native.h"))), "functions.h": string(must(os.ReadFile("functions.h")))}
	for code, names := range cuda.Codes() {
		if names[p] != "" {
			files["codes.h"] += fmt.Sprintf("static_assert(%s == %d, %[1]q);\n", names[p], code)
		}
	}
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.NewReplacer(replacements...).Replace(text)), 0o600))
	}
	args := append(kit.Flags(), "-std=c++17", "-fsyntax-only", "-I", dir, "testdata/conform.cc")
	if p == cuda.HIP {
		args = append(args, "-DFOR_HIP")
	}
	if output, err := exec.Command("c++", args...).CombinedOutput(); err != nil {
		return fmt.Sprintf("%v\n%s", err, output)
	}
	return ""
}

func TestDeclarationsAreThoseOfTheHeaders(t *testing.T) {
	onBoth(t, func(t *testing.T, p cuda.Platform) { require.Empty(t, conform(t, p)) })
}

func TestWrongDeclarationsAreNoticed(t *testing.T) {
	complaints := conform(t, cuda.CUDA,
		"cuMemAlloc_v2", "cuMemAlloc",
		"(Ptr, unsigned char, size_t, Stream)", "(Ptr, unsigned char, unsigned, Stream)",
		"TUTTI_MAJOR, 75", "TUTTI_MAJOR, 74",
		"char bytes[16]", "char bytes[8]",
		"TUTTI_CUDA_FUNCTIONS(CUDA, uintptr_t", "TUTTI_CUDA_FUNCTIONS(CUDA, unsigned",
		"== 34", "== 35",
	)
	for _, want := range []string{
		"failed: cuMemAlloc is an old ABI", "static_cast", "failed: TUTTI_MAJOR", "failed: cuDeviceGetUuid_v2",
		"failed: cuMemcpyPeerAsync", "failed: CUDA_ERROR_STUB_LIBRARY",
	} {
		require.Contains(t, complaints, want)
	}
}

// HIP's library is read and not loaded, since the kit lacks the rest of ROCm.
func TestRealLibrariesHaveTheSymbols(t *testing.T) {
	onBoth(t, func(t *testing.T, p cuda.Platform) {
		kit := gputest.Kit(t)
		file := must(elf.Open([]string{cuda.CUDA: kit.Stub, cuda.HIP: kit.HIP}[p]))
		defer file.Close()
		exported := map[string]bool{}
		for _, symbol := range must(file.DynamicSymbols()) {
			exported[symbol.Name] = symbol.Section != elf.SHN_UNDEF
		}
		prefix := []string{cuda.CUDA: "cu", cuda.HIP: "hip"}[p]
		wanted := regexp.MustCompile(`\b(`+prefix+`[A-Z]\w+),(?: hip\w+,)? \(`).FindAllSubmatch(must(os.ReadFile("functions.h")), -1)
		require.Greater(t, len(wanted), 30)
		for _, match := range wanted {
			require.True(t, exported[string(match[1])], "%s", match[1])
		}
	})
}
