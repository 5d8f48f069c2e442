// Chooses the threads and the device; and selftest, which checks that device.
#include "engine/plan/runtime.h"

#include <covey/error.h>
#include <covey/selftest.h>
#include <fmt/core.h>

#include "io/machine.h"

namespace covey {
namespace engine {
namespace {

constexpr int kMostThreads = 4096;

int thread_count(int asked, const std::optional<Seat>& seat) {
  if (asked < 0 || asked > kMostThreads) {
    throw InputError(fmt::format("threads is {}, but must be from 1 to {}", asked, kMostThreads));
  }
  if (asked > 0) return asked;
  return seat ? seat->threads : io::allowed_cores();
}

}  // namespace

Runtime::Runtime(Context context, const CudaOptions& options, const std::optional<Seat>& seat)
    : context_(std::move(context)),
      pool_(thread_count(context_.threads, seat)),
      choice_(choose_device(context_.device, seat, pool_, options,
                            [this](const Message& message) { say(message); })) {}

void Runtime::say(const Message& message) const {
  if (message.level == Message::Level::warning) warnings_.push_back(message.text);
  relay({message.level, name_.empty() ? message.text : name_ + ": " + message.text});
}

std::string Runtime::device_and_reason() const {
  return choice_.device->description() + (choice_.why.empty() ? "" : "; " + choice_.why);
}

}  // namespace engine

Selftest selftest(const Context& context) {
  Selftest result;
  std::vector<std::string> cards{context.device};
  for (std::size_t card = 0; card < cards.size(); ++card) {
    Context own = context;
    own.device = cards[card];
    engine::Runtime runtime(own);
    if (context.device == "auto") runtime.announce_device();
    if (card == 0) cards = runtime.cards();
    result.device += (card > 0 ? " and " : "") + runtime.device().description();
    const std::string place = cards.size() > 1 ? " on " + cards[card] : "";
    for (auto& report : runtime.device().check_kernels())
      result.kernels.push_back({report.kernel + place, report.cases, std::move(report.failures)});
  }
  return result;
}

}  // namespace covey
