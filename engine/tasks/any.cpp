// The task that is arrays, sequences or images, as the training data decides.
#include <algorithm>

#include "engine/ops/ops.h"
#include "engine/tasks/reading.h"

namespace covey::engine {
namespace {

constexpr std::array kKinds{"images", "table", "sequences"};  // In the order of io::DataKind.

const TaskDefinition& task_named(std::string_view kind) {
  require(std::ranges::count(kKinds, kind) > 0,
          "it is not known what the model takes; set data.kind to images, table or sequences");
  return kind == "images" ? image_task() : kind == "table" ? array_task() : sequence_task();
}

const TaskDefinition& task_in(const ResolvedSpec& spec) {
  return task_named(spec["data.kind"].text());
}

const char* kind_for(const Dataset& data) {
  if (std::holds_alternative<Array>(data.data().inputs)) return "table";
  return kind_of_rows(data);
}

class AnyTask final : public TaskDefinition {
 public:
  std::vector<Key> keys() const override {
    std::vector<Key> keys{{.name = "data.kind",
                           .type = Key::Type::text,
                           .fallback = "auto",
                           .words = {"auto", "images", "table", "sequences"},
                           .help = "What the files hold; auto looks at the first"}};
    for (const char* kind : kKinds)
      std::ranges::move(task_named(kind).keys(), std::back_inserter(keys));
    return keys;
  }

  Dataset read(const ReadRequest& request, const ResolvedSpec& spec,
               Runtime& runtime) const override {
    if (spec["data.kind"].text() != "auto") return task_in(spec).read(request, spec, runtime);
    // Peaks on chromosomes 1, 2, 3... would pass for a table of numbers.
    if (!spec["data.genome"].empty()) return sequence_task().read(request, spec, runtime);
    const auto kind = static_cast<std::size_t>(io::kind_of(set_request(request, spec)));
    return task_named(kKinds.at(kind)).read(request, spec, runtime);
  }

  Dataset adopt(const Dataset& data) const override {
    const auto* array = std::get_if<Array>(&data.data().inputs);
    return array != nullptr && array->shape.size() == 4 ? image_task().adopt(data) : data;
  }

  Settings learn(const Dataset& train, ResolvedSpec& spec, const Runtime& runtime) const override {
    if (spec["data.kind"].text() == "auto") spec.settle("data.kind", kind_for(train));
    const std::vector<Key> in_use = task_in(spec).keys();
    for (const Key& key : keys()) {
      if (key.name == "data.kind" || !spec.is_given(key.name) || spec[key.name] == key.fallback ||
          std::ranges::count(in_use, key.name, &Key::name) > 0)
        continue;
      runtime.warn(fmt::format("{} has no effect on {}", key.name, kind_of_rows(train)));
    }
    return task_in(spec).learn(train, spec, runtime);
  }

  Settings assume(ResolvedSpec& spec, Index inputs_of_first_layer) const override {
    if (spec["data.kind"].text() == "auto" && !spec["data.size"].is_text())
      spec.settle("data.kind", "images");
    return task_in(spec).assume(spec, inputs_of_first_layer);
  }

  Inputs inputs(const Dataset& data, const Settings& learned,
                const ResolvedSpec& spec) const override {
    return task_in(spec).inputs(data, learned, spec);
  }

  bool cut(const Dataset& data, const Settings& learned, const Settings& settings,
           const std::function<void(const Inputs&)>& take) const override {
    return task_named(settings.at("data.kind").text()).cut(data, learned, settings, take);
  }

  Dataset example(const Settings& learned, const ResolvedSpec& spec) const override {
    return task_in(spec).example(learned, spec);
  }

  std::vector<std::uint64_t> fingerprints(const Dataset& data,
                                          const ResolvedSpec& spec) const override {
    return task_in(spec).fingerprints(data, spec);
  }
};

}  // namespace

const TaskDefinition& any_task() {
  static const AnyTask task;
  return task;
}

}  // namespace covey::engine
