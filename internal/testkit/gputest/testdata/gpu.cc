// Devices, settings, injected errors, and the ways in for tests and other doubles.
#include "gpu.h"

#include <cstdio>
#include <cstring>
#include <map>
#include <sstream>

#include "double.h"

namespace gpu {

std::mutex lock;
Settings settings;
thread_local int current = -1;
int poison[MAX_DEVICES];

namespace {

struct Symbol {
  long calls = 0, fails_from = 0;
  int code = 0;
};

// These are never destroyed, since other threads may still call while the process exits.
auto &symbols = *new std::map<std::string, Symbol, std::less<>>;
bool configured, initialized;

bool set(const std::string &setting) {
  char word[64], unit = 0;
  int code;
  long number = 0;
  const char *s = setting.c_str();
  if (sscanf(s, "fail=%63[^:]:%d:%ld", word, &code, &number) >= 2) {
    Symbol &symbol = symbols[word];
    symbol.code = code, symbol.fails_from = symbol.calls + number;
  } else if (sscanf(s, "memory=%ld%c", &number, &unit) >= 1) {
    settings.memory = number << (unit == 'G' ? 30 : unit == 'M' ? 20 : unit == 'K' ? 10 : 0);
  } else if (sscanf(s, "peer=%ld", &number) == 1) {
    settings.peer = number;
  } else if (sscanf(s, "eager=%ld", &number) == 1) {
    settings.eager = number;
  } else if (setting == "corrupt=copy" || setting == "corrupt=kernel" || setting == "corrupt=none") {
    settings.corrupt = setting.substr(strlen("corrupt="));
  } else {
    return (sscanf(s, "devices=%d", &settings.devices) == 1 && settings.devices <= MAX_DEVICES) ||
           sscanf(s, "version=%d", &settings.version) == 1 || sscanf(s, "capability=%d", &settings.capability) == 1;
  }
  return true;
}

void set_all(const char *text) {
  std::istringstream words(text ? text : "");
  for (std::string word; words >> word;)
    if (!set(word)) fprintf(stderr, "the GPU double has no setting %s\n", word.c_str()), abort();
}

void configure() {
  if (!configured) set_all(getenv("TUTTI_TEST_GPU"));
  configured = true;
}

template <class F> auto locked(F f) {
  std::lock_guard<std::mutex> held(lock);
  configure();
  return f();
}

} // namespace

int admit(const char *name, Need need) {
  configure();
  auto found = symbols.find(name);
  Symbol &symbol = found != symbols.end() ? found->second : symbols[name];
  if (symbol.calls++ >= symbol.fails_from && symbol.code) return symbol.code;
  if (need >= INIT && !initialized) return NOT_INITIALIZED;
  if (need == CONTEXT) return current < 0 ? INVALID_CONTEXT : poison[current];
  return 0;
}

int init(unsigned flags) {
  if (flags) return INVALID_VALUE;
  initialized = settings.devices > 0;
  return initialized ? 0 : NO_DEVICE;
}

int check_device(int device) { return device >= 0 && device < settings.devices ? 0 : INVALID_DEVICE; }

int name(char *out, int length, int device) {
  TRY(check_device(device));
  snprintf(out, length, "Test double");
  return 0;
}

// A device has the same one in every process.
void uuid(int device, char out[16]) {
  memcpy(out, "tutti-gpu-double", 16);
  out[15] = device;
}

} // namespace gpu

using namespace gpu;

static void *alloc_on_current(size_t bytes) {
  uintptr_t at;
  return call("alloc", CONTEXT, [&] { return alloc(&at, bytes); }) ? nullptr : (void *)at;
}

EXPORT const tutti_double tutti_double_hooks = {
    [](void *stream, int (*step)(void *), void *arg) { return locked([&] { return enqueue_step(stream, step, arg); }); },
    [](const void *p, size_t bytes) -> void * { return locked([&] { return find((uintptr_t)p).view((uintptr_t)p, bytes); }); },
    [] { return current; },
    [](void *stream) { return locked([&] { return stream_device(stream); }); },
    [](const void *p) { return locked([&] { return find((uintptr_t)p).device; }); },
    uuid,
    alloc_on_current,
    [](void *p) { locked([&] { return release((uintptr_t)p); }); },
};

// What a test asks: "set SETTINGS", "count SYMBOL" or "live".
EXPORT long tutti_double_control(const char *request) {
  return locked([&]() -> long {
    if (!strncmp(request, "set ", 4)) return set_all(request + 4), 0;
    if (!strncmp(request, "count ", 6)) return symbols[request + 6].calls;
    return live_memory() + live_handles();
  });
}
