// The task of finding objects: images of one size, each with any number of boxes.
#include <algorithm>
#include <map>

#include "engine/ops/ops.h"
#include "engine/tasks/box_rows.h"
#include "engine/tasks/normal.h"

namespace covey::engine {
namespace {

constexpr Index kBoxTable = kFirstInputTable + 2;

/// How a batch is made of the images and their boxes. Only training jitters.
struct BoxRecipe {
  Dataset data;
  kernels::JitterWindow jitter;
  std::vector<double> normal;
  Index slots = 0;
  /// By their count, in shares of the image. Many trials have the same.
  std::shared_ptr<std::map<Index, std::vector<double>>> anchors;

  Tensor images(Tensor rows) const {
    Graph& graph = rows.graph();
    const kernels::ImageWindow whole{jitter.lines, jitter.positions};
    const Index channels = std::ssize(normal) / 2;
    if (graph.mode() != Mode::training)
      return gather_images(rows, kFirstInputTable, whole, channels, graph.scalars(normal));
    const Tensor plain = gather_images(rows, kFirstInputTable, whole, channels);
    return jitter_images(plain, jitter, graph.scalars(normal));
  }

  /// Also gives the network's anchors their first values, now that the grid is known.
  Tensor loss(Tensor rows, Tensor output, double prior_steps) const {
    Graph& graph = rows.graph();
    const Index count = output.size(3);
    if (!anchors->contains(count)) (*anchors)[count] = anchors_for(*data.data().boxes, count);
    std::vector<double> cells = anchors->at(count);
    for (Index i = 0; i < 2 * count; ++i)
      cells[i] *= static_cast<double>(output.size(i < count ? 2 : 1));
    graph.start_statistic(kAnchors, Init::repeating(std::move(cells)));

    const Tensor boxes = jitter_boxes(
        gather_rows(rows, graph.table(kBoxTable), {slots, kernels::BoxField::count}), jitter);
    return region_loss(
        output, region_targets(output, boxes, graph.named(kAnchors), graph.scalar(prior_steps)));
  }
};

/// Files are read at the model's size already, but a program's own arrays may have any.
std::vector<Table> tables_at(const Dataset& data, io::ImageSize size) {
  const ImageRows& images = images_of(data);
  const auto fits = [&](const kernels::ImageRange& image) {
    return image.lines == size.height && image.positions == size.width;
  };
  if (std::ranges::all_of(images.ranges, fits)) return image_tables(data, images);

  const auto ranges = std::make_shared<std::vector<kernels::ImageRange>>();
  const auto bytes = std::make_shared<std::vector<std::byte>>();
  for (Index row = 0; row < data.rows(); ++row) {
    const kernels::ImageRange& own = images.ranges[row];
    const io::Image image = io::resized({own.lines, own.positions, own.channels, own.sample_bytes},
                                        images.row(row), size.height, size.width);
    bytes->resize(kernels::round_up(std::ssize(*bytes), own.sample_bytes));
    ranges->push_back(
        {std::ssize(*bytes), size.height, size.width, own.channels, own.sample_bytes});
    bytes->insert(bytes->end(), image.samples.begin(), image.samples.end());
  }
  return {Table::of(ranges, *ranges), Table::of(bytes, *bytes)};
}

void warn_of_untaught(const Dataset& train, const Runtime& runtime) {
  const Dataset::Data& data = train.data();
  std::vector<bool> taught(data.classes.size());
  for (const auto& boxes : data.boxes->boxes) {
    for (const io::TrueBox& each : boxes) {
      if (!each.difficult) taught[each.box.label] = true;
    }
  }
  const Index missing = std::ranges::count(taught, false);
  require(missing < std::ssize(taught), "{}: no image has a box to learn from", data.source);
  if (missing == 0) return;
  runtime.warn(
      fmt::format("{} of the {} classes, such as \"{}\", have no box in the training data", missing,
                  taught.size(),
                  data.classes[std::find(taught.begin(), taught.end(), false) - taught.begin()]));
}

class DetectionTask final : public TaskDefinition {
 public:
  std::vector<Key> keys() const override {
    std::vector<Key> keys = sized_image_keys("224, or up to 608 for small objects");
    std::erase_if(keys, [](const Key& key) { return key.name == "data.rotate"; });
    // clang-format off
    keys.insert(keys.end(), {
      target_column_key(), header_key(), decimal_key(),
      {.name = "data.jitter", .fallback = 0.0, .min = 0, .max = 0.45,
       .help = "Training moves each edge of the frame by up to this share of the image"},
      {.name = "data.color", .fallback = 0.0, .min = 0, .max = 1,
       .help = "Training changes brightness and saturation by up to this share"},
      {.name = "model.prior", .fallback = 0.1, .min = 0, .max = 1,
       .help = "The share of the run in which predictions of nothing are pulled to their anchors"},
      {.name = "model.threshold", .fallback = 0.25, .min = 0, .max = 1,
       .help = "The least score of a box that is predicted; map50 always counts from 0.005"},
      {.name = "model.overlap", .fallback = 0.45, .min = 0, .max = 1,
       .help = "A box is dropped if its IoU with a better one of its class is above this"},
    });
    // clang-format on
    return keys;
  }

  Dataset read(const ReadRequest& request, const ResolvedSpec& spec,
               Runtime& runtime) const override {
    const io::Services services = services_of(runtime);
    io::BoxRequest wanted{.set = set_request(request, spec),
                          .skip_unreadable = spec["data.skip_unreadable"].flag()};
    if (request.split != "train") wanted.classes = texts_of(request.learned->at("classes"));
    io::BoxSet set = io::read_boxes(wanted, services);
    const auto automatic = [&] {
      const std::int32_t side = side_for({.sizes = set.sizes, .boxes = set.boxes});
      runtime.note(fmt::format("data.size is taken as {}, from the sizes of the boxes", side));
      return io::ImageSize{side, side};
    };
    const io::ImageSize size = spec["data.size"].is_text() ? automatic() : size_in(spec);
    Dataset::Data data = image_data(
        io::decode_pictures(set, size, cache_options(request, spec), services), request, runtime);
    data.names = std::move(set.names);
    data.classes = std::move(set.classes);
    data.boxes = {std::move(set.files), std::move(set.sizes), std::move(set.boxes)};
    if (!request.targets) data.boxes->boxes.clear();
    data.scan_seconds += set.scan_seconds;
    return Dataset(std::make_shared<Dataset::Data>(std::move(data)));
  }

  Dataset adopt(const Dataset& data) const override { return array_as_images(data); }

  Settings learn(const Dataset& train, ResolvedSpec& spec, const Runtime& runtime) const override {
    if (spec["data.objective"].text() != "auto")
      spec.refuse("data.objective", "a detector takes no data.objective");
    warn_of_untaught(train, runtime);
    settle_images(train, spec);
    return {};
  }

  Settings assume(ResolvedSpec& spec, Index inputs_of_first_layer) const override {
    assume_images(spec, inputs_of_first_layer);
    return {};
  }

  Inputs inputs(const Dataset& data, const Settings& /*learned*/,
                const ResolvedSpec& spec) const override {
    const io::ImageSize size = size_in(spec);
    const Index channels = spec["data.channels"].integer();
    check_channels(data, images_of(data), channels);
    const std::optional<BoxRows>& rows = data.data().boxes;
    const BoxRecipe recipe{
        .data = data,
        .jitter = {size.height, size.width, static_cast<float>(spec["data.jitter"].real()),
                   static_cast<float>(spec["data.color"].real()), spec["data.flip"].flag()},
        .normal = normal_in(spec),
        .slots = rows ? box_slots(*rows) : 1,
        .anchors = std::make_shared<std::map<Index, std::vector<double>>>()};
    Inputs inputs{.rows = data.rows(),
                  .row_elements = channels * size.height * size.width,
                  .batch_elements = 1 << 17,
                  .tables = tables_at(data, size),
                  .record = [recipe](Tensor batch) { return recipe.images(batch); }};
    if (!rows || rows->boxes.empty()) return inputs;

    const auto boxes = std::make_shared<std::vector<float>>();
    for (Index row = 0; row < data.rows(); ++row) append_boxes(*rows, row, recipe.slots, *boxes);
    inputs.tables.push_back(Table::of(boxes, *boxes));
    inputs.record_loss = [recipe](Tensor batch, Tensor output, const Settings& trial, Index steps) {
      return recipe.loss(batch, output,
                         trial.at("model.prior").real() * static_cast<double>(steps));
    };
    return inputs;
  }

  Dataset example(const Settings& /*learned*/, const ResolvedSpec& spec) const override {
    return example_image(spec);
  }

  std::vector<std::uint64_t> fingerprints(const Dataset& data,
                                          const ResolvedSpec& /*spec*/) const override {
    return images_of(data).fingerprints;
  }
};

}  // namespace

const TaskDefinition& detection_task() {
  static const DetectionTask task;
  return task;
}

}  // namespace covey::engine
