// Fuzzes specs, from TOML or --set to drawn trials; and the layer list, up to its recorded graph.
#include <covey/models.h>

#include "engine/graph/graph.h"
#include "engine/spec/keys.h"
#include "engine/spec/resolved_spec.h"
#include "target.h"

namespace covey::fuzz {
namespace {

/// The model of layers, with a key of each type that it lacks.
const Model& model_of_all_types() {
  static const Model model = [] {
    Model made = models::sequential();
    using enum Key::Type;
    made.keys.insert(made.keys.end(),
                     {{.name = "model.n", .type = integer, .fallback = 1, .words = {"auto"}},
                      {.name = "model.x", .type = real, .fallback = 1.0},
                      {.name = "model.t", .type = text, .fallback = ""},
                      {.name = "model.ns", .type = integers, .fallback = 1, .min = 0},
                      {.name = "model.xs", .type = reals, .fallback = 1.0}});
    return made;
  }();
  return model;
}

void check_entries(const io::SpecEntries& entries) {
  const std::string text = io::format_spec(entries);
  expect(io::format_spec(without_refusal([&] { return io::parse_spec(text, "", "/"); })) == text,
         "entries read back as they were written");

  const Model& model = model_of_all_types();
  const engine::ResolvedSpec spec(model, {}, {}, entries);
  const Settings drawn = spec.draw(3);
  without_refusal([&] {
    const engine::ResolvedSpec again(model, {}, io::parse_spec(spec.text(), "", "/"), {});
    // Keys that have no effect are dropped from a stored spec.
    expect(!spec.warnings().empty() || again.draw(3) == drawn, "a stored spec draws the same");
    static const std::vector<Key> common = engine::common_keys();
    for (const std::vector<Key>* keys : {&common, &model.keys}) {
      for (const Key& key : *keys) {
        if (drawn.contains(key.name)) engine::checked(key, {.value = drawn.at(key.name)});
      }
    }
  });
}

void read_spec_file(const Input& input) {
  check_entries(io::read_spec(put("spec/in", input.content)));
}

void read_assignments(const Input& input) {
  Spec spec;
  for (const std::string& line : split_at(input.content, '\n')) spec.assign(line);
  check_entries(spec.data().entries);
}

/// A layer on each line, and those of the second part as a block.
void read_layers(const Input& input) {
  const auto layers_of = [&](std::size_t part) {
    const std::vector<std::string> lines = split_at(input.part(part), '\n');
    return Value::List(lines.begin(), lines.end());
  };
  Value::List layers = layers_of(0);
  layers.emplace_back(layers_of(1));
  for (Value& layer : layers_of(2)) layers.push_back(std::move(layer));
  const Settings settings{{"model.layers", layers},
                          {"model.depth", input.option(2) ? 7 : 2},
                          {"model.width", input.option(3) ? 1000.0 : 1.0}};
  Shape shape = input.option(0) ? Shape{2, 20, 4} : Shape{2, 8, 8, 3};
  if (input.option(1)) shape = {2, 6};
  engine::Graph graph(input.option(4) ? engine::Mode::evaluation : engine::Mode::training, 3);
  const Tensor output =
      model_of_all_types().forward(Scope(graph, settings), graph.value({.shape = shape}));
  expect(output.shape().size() == 2 && output.size(0) == 2, "a model gives a row for each row");
}

}  // namespace

Target spec_target() {
  std::string words =
      R"(grid choice uniform log_uniform sqrt_uniform int true false """ ''' \u0000 \U0010FEFF )"
      "[[ ]] 1979-05-27 07:32:00 0x7F sgd auto model.n model.x model.t model.ns model.xs conv( "
      "dense( batch_norm relu leaky_relu( sigmoid max_pool( mean_pool( global_max_pool flatten "
      "global_mean_pool dropout( noise( residual( kernel= stride= padding= dilation= groups= bias= "
      "growth= 16777216 1x3";
  for (const Key& key : engine::common_keys()) words += ' ' + key.name;
  return {
      .name = "spec",
      .forms =
          {{read_spec_file,
            {"seed = 2 # c\n[optimizer]\nname = 'sgd'\nlr = { log_uniform = [1e-4, 0.1] }\n"
             "momentum = { sqrt_uniform = [0, 0.9] }\n[train]\nbatch = { grid = [8, 16] }\n",
             "data.train = [\"a\\tb\", 'c/../d']\n[model]\nn = { int = [-5, 5] }\nns = [1, 2]\n"
             "x.uniform = [-1, 1]\nlayers = { choice = [['dense'], [['relu'], 'dense(3)']] }\n"}},
           {read_assignments,
            {"model.t=007\ntrain.epochs = 1.5\nmodel.xs={grid=[[1,2],3]}\ndata.test=a#b.fa"}},
           {read_layers,
            {"conv(4, kernel=1x3, stride=2)\nbatch_norm~~~~conv(4)\nrelu\nresidual(2)~~~~"
             "max_pool(2, padding=[1, 1])\nflatten\ndropout(0.1)\ndense",
             "global_mean_pool~~~~dense(6, groups=3, growth=2, bias=false)\nnoise(1)~~~~dense"}}},
      .words = words};
}

}  // namespace covey::fuzz
