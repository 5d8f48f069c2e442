// The C API: handles round the C++ one's values, and exceptions turned into statuses.
#include <covey/c_api.h>
#include <covey/covey.h>
#include <covey/models.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <new>
#include <string>
#include <utility>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): the names are C's.
struct covey_context {
  covey::Context value;
};
struct covey_spec {
  covey::Spec value;
};
struct covey_dataset {
  covey::Dataset value;
};
struct covey_predictor {
  covey::Predictor value;
  std::vector<std::string> classes = value.classes();
};
struct covey_values {
  std::vector<float> value;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using covey::InputError;

/// More than any memory holds, and few enough that their bytes can be counted.
constexpr double kMostValues = 0x1p48;

thread_local std::string last_message;
thread_local const char* last_error = "";

covey_status fail(covey_status status, const char* message) noexcept {
  try {
    last_message = message;
    last_error = last_message.c_str();
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
  }
  return status;
}

template <class Work>
covey_status guarded(const Work& work) noexcept {
  try {
    work();
    return COVEY_OK;
  } catch (const covey::Interrupted& error) {
    return fail(COVEY_INTERRUPTED, error.what());
  } catch (const InputError& error) {
    return fail(COVEY_BAD_INPUT, error.what());
  } catch (const std::bad_alloc&) {
    return fail(COVEY_FAILED, "out of memory");
  } catch (const std::exception& error) {
    return fail(COVEY_FAILED, error.what());
  } catch (...) {
    return fail(COVEY_FAILED, "a callback threw an exception");
  }
}

template <class T>
T* required(T* argument, const std::string& name) {
  if (argument == nullptr) throw InputError("the argument " + name + " is NULL");
  return argument;
}

/// Gives the caller a new handle on what `make` returns.
template <class Handle, class Make>
covey_status hand_over(Handle** result, const Make& make) noexcept {
  return guarded([&] {
    *required(result, "result") = nullptr;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): guarded handles it.
    *result = new Handle{make()};
  });
}

/// The default for NULL.
template <class Handle>
decltype(Handle::value) value_of(const Handle* handle) {
  return handle != nullptr ? handle->value : decltype(Handle::value){};
}

std::vector<float> floats_at(const float* first, double count) {
  if (first == nullptr) return {};
  if (count > kMostValues) throw InputError("the sizes give more values than any memory holds");
  return {first, first + static_cast<std::size_t>(count)};
}

template <class Text>
std::vector<Text> texts_at(const char* const* first, std::size_t count, const std::string& name) {
  std::vector<Text> texts;
  for (std::size_t i = 0; i < count; ++i) {
    const char* const text = required(first, name)[i];
    if (text == nullptr) required(text, name + "[" + std::to_string(i) + "]");
    texts.emplace_back(text);
  }
  return texts;
}

}  // namespace

const char* covey_version() { return covey::version().data(); }

const char* covey_last_error() { return last_error; }

covey_status covey_context_create(const char* device, int threads, covey_context** result) {
  return hand_over(result, [&] {
    return covey::Context{.device = device != nullptr ? device : "auto", .threads = threads};
  });
}

covey_status covey_context_on_message(covey_context* context, covey_message_callback callback,
                                      void* user) {
  return guarded([&] {
    required(context, "context")->value.on_message = nullptr;
    if (callback == nullptr) return;
    context->value.on_message = [callback, user](const covey::Message& message) {
      callback(user, message.level == covey::Message::Level::warning ? 1 : 0, message.text.c_str());
    };
  });
}

covey_status covey_context_on_progress(covey_context* context, covey_progress_callback callback,
                                       void* user) {
  return guarded([&] {
    required(context, "context")->value.on_progress = nullptr;
    if (callback == nullptr) return;
    context->value.on_progress = [callback, user](const covey::Progress& progress) {
      return callback(user, progress.phase.c_str(), progress.fraction) == 0;
    };
  });
}

void covey_context_free(covey_context* context) { delete context; }

covey_status covey_spec_parse(const char* toml, covey_spec** result) {
  return hand_over(result, [&] { return covey::Spec::parse(required(toml, "toml")); });
}

covey_status covey_spec_load(const char* file, covey_spec** result) {
  return hand_over(result, [&] { return covey::Spec::load(required(file, "file")); });
}

covey_status covey_spec_assign(covey_spec* spec, const char* assignment) {
  return guarded([&] { required(spec, "spec")->value.assign(required(assignment, "assignment")); });
}

void covey_spec_free(covey_spec* spec) { delete spec; }

covey_status covey_dataset_from_arrays(const float* inputs, const int64_t* shape, size_t rank,
                                       const float* targets, size_t targets_per_row,
                                       covey_dataset** result) {
  return hand_over(result, [&] {
    const covey::Shape sizes(required(shape, "shape"), shape + rank);
    double count = rank < 2 ? 0 : 1;
    for (const std::int64_t size : sizes) count *= size > 0 ? static_cast<double>(size) : 0;
    if (count == 0) return covey::Dataset::from_arrays({sizes});  // It says what is wrong.
    const double rows = static_cast<double>(sizes.front());
    return covey::Dataset::from_arrays(
        {sizes, floats_at(required(inputs, "inputs"), count)},
        floats_at(targets, rows * static_cast<double>(targets_per_row)),
        targets != nullptr ? static_cast<std::int64_t>(targets_per_row) : 1);
  });
}

covey_status covey_dataset_from_sequences(const char* const* sequences, size_t count,
                                          const float* targets, covey_dataset** result) {
  return hand_over(result, [&] {
    return covey::Dataset::from_sequences(texts_at<std::string>(sequences, count, "sequences"),
                                          floats_at(targets, static_cast<double>(count)));
  });
}

covey_status covey_dataset_read(const covey_predictor* predictor, const char* const* paths,
                                size_t count, const covey_context* context,
                                covey_dataset** result) {
  return hand_over(result, [&] {
    return required(predictor, "predictor")
        ->value.read(texts_at<std::filesystem::path>(paths, count, "paths"), value_of(context));
  });
}

size_t covey_dataset_rows(const covey_dataset* data) { return value_of(data).rows(); }

void covey_dataset_free(covey_dataset* data) { delete data; }

covey_status covey_train(const covey_spec* spec, const covey_dataset* train,
                         const covey_dataset* valid, const covey_dataset* test, const char* out,
                         const covey_context* context, covey_predictor** result) {
  return hand_over(result, [&] {
    const covey::Value name = required(spec, "spec")->value.get("model.name");
    if (!name.is_text())
      throw InputError(R"(the spec must name the model to train, as in model.name = "deepbind")");
    const std::vector<covey::Model> models = covey::models::all();
    const covey::Run run =
        covey::train(find_model(models, name.text()),
                     covey::Splits{value_of(train), value_of(valid), value_of(test)}, spec->value,
                     {.context = value_of(context), .out = out != nullptr ? out : ""});
    return run.ensemble().value_or(run.best());
  });
}

covey_status covey_predictor_load(const char* path, const char* member, const covey_spec* overrides,
                                  covey_predictor** result) {
  return hand_over(result, [&] {
    return covey::Predictor::load(
        required(path, "path"), covey::models::all(),
        {.member = member != nullptr ? member : "", .overrides = value_of(overrides)});
  });
}

covey_status covey_predictor_save(const covey_predictor* predictor, const char* file) {
  return guarded([&] { required(predictor, "predictor")->value.save(required(file, "file")); });
}

const char* covey_predictor_class(const covey_predictor* predictor, size_t index) {
  if (predictor == nullptr || index >= predictor->classes.size()) return nullptr;
  return predictor->classes[index].c_str();
}

void covey_predictor_free(covey_predictor* predictor) { delete predictor; }

covey_status covey_predict(const covey_predictor* predictor, const covey_dataset* data,
                           const covey_context* context, covey_values** result) {
  return hand_over(result, [&] {
    return required(predictor, "predictor")
        ->value.predict(required(data, "data")->value, value_of(context));
  });
}

covey_status covey_detect(const covey_predictor* predictor, const covey_dataset* data,
                          const covey_context* context, covey_values** result) {
  return hand_over(result, [&] {
    const std::vector<covey::Detections> images =
        required(predictor, "predictor")
            ->value.detect(required(data, "data")->value, value_of(context));
    std::vector<float> numbers;
    for (std::size_t row = 0; row < images.size(); ++row) {
      for (const covey::Box& box : images[row].boxes) {
        numbers.insert(numbers.end(), {static_cast<float>(row), box.left, box.top, box.right,
                                       box.bottom, static_cast<float>(box.label), box.score});
      }
    }
    return numbers;
  });
}

const float* covey_values_data(const covey_values* values) {
  return values != nullptr ? values->value.data() : nullptr;
}

size_t covey_values_count(const covey_values* values) {
  return values != nullptr ? values->value.size() : 0;
}

void covey_values_free(covey_values* values) { delete values; }
