// What the readers of sets share in dealing with their caller.
#include "io/sets/services.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/text.h"

namespace covey::io {

Services with_defaults(Services services) {
  if (!services.note) services.note = [](const std::string&) {};
  if (!services.warn) services.warn = [](const std::string&) {};
  if (!services.progress) services.progress = [](const char*, std::int64_t, std::int64_t) {};
  if (!services.for_each) {
    services.for_each = [](std::int64_t count, const std::function<void(std::int64_t)>& body) {
      for (std::int64_t index = 0; index < count; ++index) body(index);
    };
  }
  return services;
}

void for_pieces(const Services& services, const char* phase, std::int64_t count,
                const std::function<void(std::int64_t begin, std::int64_t end)>& body) {
  // A round is short enough that slow network storage still shows progress and can be stopped.
  constexpr std::int64_t kPiece = 64;
  constexpr std::int64_t kRound = 64 * kPiece;
  for (std::int64_t done = 0; done < count; done += kRound) {
    services.progress(phase, done, count);
    const std::int64_t end = std::min(count, done + kRound);
    services.for_each((end - done + kPiece - 1) / kPiece, [&](std::int64_t piece) {
      body(done + piece * kPiece, std::min(end, done + (piece + 1) * kPiece));
    });
  }
  services.progress(phase, count, count);
}

std::string count_of(std::int64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

std::string short_listing(std::vector<std::string> names) {
  constexpr std::size_t kShown = 3;
  if (names.size() > kShown + 1) {
    names[kShown] = fmt::format("{} more", names.size() - kShown);
    names.resize(kShown + 1);
  }
  return listing(names, "and");
}

}  // namespace covey::io
