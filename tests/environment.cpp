// The environment of every test program and of what it starts, whether or not CTest runs it.
#include <cstdlib>

namespace {

[[gnu::constructor]] void set_test_environment() {
  // Real GPUs are hidden, so that the device "auto" means the same on every machine.
  setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
  // The user's own cache is neither read nor written.
  setenv("XDG_CACHE_HOME", COVEY_TEST_CACHE, 1);
}

}  // namespace
