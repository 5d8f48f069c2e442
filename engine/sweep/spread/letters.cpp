// Letters as bytes. Both ends run the same version on the same architecture, so numbers go as they
// lie in memory.
#include "engine/sweep/spread/letters.h"

#include <covey/error.h>

#include <new>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace covey::engine {
namespace {

// Each names all its fields, so that a new one cannot be forgotten here.
// NOLINTBEGIN(bugprone-macro-parentheses): a type takes none.
#define COVEY_FIELDS(Type, ...)   \
  auto fields_of(Type& value) {   \
    auto& [__VA_ARGS__] = value;  \
    return std::tie(__VA_ARGS__); \
  }
// NOLINTEND(bugprone-macro-parentheses)
COVEY_FIELDS(Hello, version, targets, cores, allowed_cores)
COVEY_FIELDS(Welcome, seat, target)
COVEY_FIELDS(Ready, device, model, kernels, terms, filling_packs, warnings)
COVEY_FIELDS(Hand, members, stretch)
COVEY_FIELDS(Begun, members)
COVEY_FIELDS(Message, level, text)
COVEY_FIELDS(Standing, result, curve, best_weights, state)
COVEY_FIELDS(MemberState, weights, statistics, first_moments, second_moments, scalars, cursor,
             optimizer, segments, results)
COVEY_FIELDS(MemberResult, id, state, step, best_step, valid, test, train, digest, rate)
COVEY_FIELDS(Review, step, train_loss, valid)
COVEY_FIELDS(Array, shape, values)
COVEY_FIELDS(Left, cause, text)
#undef COVEY_FIELDS

class LetterWriter {
 public:
  static constexpr bool kReads = false;

  void bytes(const void* data, std::size_t size) {
    text_.append(static_cast<const char*>(data), size);
  }
  std::size_t count(std::uint64_t size) {
    bytes(&size, sizeof size);
    return size;
  }
  std::string take() { return std::move(text_); }

 private:
  std::string text_;
};

class LetterReader {
 public:
  static constexpr bool kReads = true;

  explicit LetterReader(std::string_view text) : rest_(text) {}

  void bytes(void* data, std::size_t size) {
    expect(size <= rest_.size());
    rest_.copy(static_cast<char*>(data), size);
    rest_.remove_prefix(size);
  }
  /// Every element takes a byte at least, which bounds what a wrong count can allocate.
  std::size_t count(std::uint64_t size) {
    bytes(&size, sizeof size);
    expect(size <= rest_.size());
    return size;
  }
  bool at_end() const { return rest_.empty(); }

  static void expect(bool holds) {
    if (!holds) throw Error("a letter cannot be read; do all ranks run the same build of covey?");
  }

 private:
  std::string_view rest_;
};

/// Writes or reads the value, as the archive does.
template <class Archive, class T>
void transfer(Archive& archive, T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    if constexpr (!std::is_empty_v<T>) archive.bytes(&value, sizeof value);
  } else if constexpr (requires { typename T::mapped_type; }) {
    const std::size_t size = archive.count(value.size());
    auto entry = value.begin();
    for (std::size_t i = 0; i < size; ++i) {
      std::string key = Archive::kReads ? "" : (entry++)->first;
      transfer(archive, key);
      transfer(archive, value[key]);
    }
  } else if constexpr (requires { typename T::value_type; }) {
    value.resize(archive.count(value.size()));
    if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      if (!value.empty()) archive.bytes(value.data(), std::span(value).size_bytes());
    } else {
      for (auto& element : value) transfer(archive, element);
    }
  } else {
    std::apply([&](auto&... field) { (transfer(archive, field), ...); }, fields_of(value));
  }
}

template <std::size_t... Kind>
Contents blank_letter(std::size_t kind, std::index_sequence<Kind...> /*kinds*/) {
  Contents contents;
  LetterReader::expect(((kind == Kind && (contents.emplace<Kind>(), true)) || ...));
  return contents;
}

}  // namespace

std::string seal(Contents contents) {
  LetterWriter writer;
  auto kind = static_cast<std::uint8_t>(contents.index());
  transfer(writer, kind);
  std::visit([&](auto& each) { transfer(writer, each); }, contents);
  return writer.take();
}

Contents unseal(std::string_view bytes) {
  LetterReader reader(bytes);
  std::uint8_t kind = 0;
  transfer(reader, kind);
  Contents contents = blank_letter(kind, std::make_index_sequence<std::variant_size_v<Contents>>());
  std::visit([&](auto& each) { transfer(reader, each); }, contents);
  LetterReader::expect(reader.at_end());
  return contents;
}

Standing Standing::copy_of(const Member& member) {
  return {member.result, member.curve, member.best_weights, member.state};
}

Standing Standing::taken_from(Member& member) {
  return {member.result, member.curve, std::exchange(member.best_weights, {}),
          std::exchange(member.state, {})};
}

void Standing::move_into(Member& member) {
  member.result = std::move(result);
  member.curve = std::move(curve);
  member.best_weights = std::move(best_weights);
  member.state = std::move(state);
  member.on_disk = false;
}

Left Left::because_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Interrupted&) {
    return {Cause::interrupted};
  } catch (const InputError& refusal) {
    return {Cause::bad_input, refusal.what()};
  } catch (const std::bad_alloc&) {
    return {Cause::failure, "out of memory"};
  } catch (const std::exception& failure) {
    return {Cause::failure, failure.what()};
  } catch (...) {
    return {Cause::failure, "an exception of unknown type"};
  }
}

void Left::raise(const std::string& worker) const {
  if (cause == Cause::bad_input) throw InputError(worker + ": " + text);
  if (cause == Cause::failure) throw Error(worker + " failed: " + text);
  throw Interrupted(worker + " was interrupted");
}

}  // namespace covey::engine
