#include <fmt/core.h>

#include <algorithm>

#include "acflow/error.hpp"
#include "model/rules.hpp"
#include "support/text.hpp"

namespace acflow {
namespace {

const ActorCritic& tables_or_none(const ModelData& model) {
  static const ActorCritic none;
  const ActorCritic* tables = model.definition->actor_critic();
  return tables != nullptr ? *tables : none;
}

}  // namespace

int parameter_index(const Definition& definition, const std::string& name) {
  const std::vector<std::string>& names = definition.parameter_names;
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw InputError(fmt::format("unknown parameter {}; {}", in_quotes(name), suggest(name, names)));
  return static_cast<int>(found - names.begin());
}

std::vector<int> affected_parameters(const Model& model, const std::vector<std::string>& names) {
  const ModelData& data = model.data();
  std::vector<bool> affected(data.parameters.size());
  for (const std::string& name : names) affected[parameter_index(*data.definition, name)] = true;
  std::vector<int> indices;
  for (const Rules::Default& entry : data.definition->rules->defaults) {
    if (!data.origin->set[entry.parameter] &&
        std::ranges::any_of(entry.inputs, [&](int input) { return bool{affected[input]}; })) {
      affected[entry.parameter] = true;
    }
    if (affected[entry.parameter]) indices.push_back(entry.parameter);
  }
  std::ranges::sort(indices);
  return indices;
}

Model Model::with(const std::vector<Parameter>& values) const {
  const auto data = std::make_shared<ModelData>(*data_);
  const auto origin = std::make_shared<Origin>(*data_->origin);
  data->origin = origin;
  for (const auto& [name, value] : values) {
    const int index = parameter_index(*data->definition, name);
    data->parameters[index] = value;
    origin->set[index] = true;
  }
  resolve_parameters(*data);
  Model changed(data);
  validate(changed, data_.get());
  return changed;
}

Model Model::reduced() const {
  if (!is_actor_critic())
    refuse(file(), {}, "a plain ODE has no fast law, and so no reduced system; run it as it is");
  const auto data = std::make_shared<ModelData>(*data_);
  data->reduced = true;
  Model changed(data);
  validate(changed, data_.get());
  return changed;
}

const std::string& Model::name() const { return data_->definition->name; }
const std::filesystem::path& Model::file() const { return data_->definition->file; }
bool Model::is_actor_critic() const { return data_->definition->actor_critic() != nullptr; }
bool Model::is_reduced() const { return data_->reduced; }
const std::vector<std::string>& Model::coordinates() const { return data_->definition->coordinates; }
const std::vector<std::string>& Model::states() const { return tables_or_none(*data_).states; }
const std::vector<std::string>& Model::actions() const { return tables_or_none(*data_).actions; }
int Model::actor_size() const { return tables_or_none(*data_).actor_size; }
int Model::critic_size() const { return tables_or_none(*data_).critic_size; }
const std::string& Model::fingerprint() const { return data_->definition->fingerprint; }

std::vector<Parameter> Model::parameters() const {
  std::vector<Parameter> all;
  for (std::size_t i = 0; i < data_->parameters.size(); ++i) {
    all.push_back({data_->definition->parameter_names[i], data_->parameters[i]});
  }
  return all;
}

double Model::parameter(const std::string& name) const {
  return data_->parameters[parameter_index(*data_->definition, name)];
}

std::optional<double> Model::period(int coordinate) const {
  const PlainOde* ode = data_->definition->plain_ode();
  if (ode == nullptr || ode->periods.at(coordinate) == Graph::zero) return std::nullopt;
  return EntryValues(*data_)(ode->periods[coordinate]);
}

std::optional<double> forcing_period(const Model& model) {
  return model.period(static_cast<int>(model.coordinates().size()));
}

}  // namespace acflow
