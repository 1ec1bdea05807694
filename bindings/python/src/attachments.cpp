#include "items.h"

#include <cstring>

#include "values.h"
#include "voxaug/core/arguments.h"

namespace voxaug::python {
namespace {

// Matrices are pickled as bytes, which are cheap and which `weights_only` accepts unless empty.

py::object to_bytes(std::span<const Affine> matrices) {
  if (matrices.empty()) return py::none();
  return py::bytes(reinterpret_cast<const char*>(matrices.data()), matrices.size_bytes());
}

std::vector<Affine> to_matrices(py::handle bytes) {
  if (bytes.is_none()) return {};
  const auto text = bytes.cast<std::string_view>();
  std::vector<Affine> matrices(text.size() / sizeof(Affine));
  for (std::size_t i = 0; i < matrices.size(); ++i)
    std::memcpy(matrices[i].values.data(), &text[i * sizeof(Affine)], sizeof(Affine));
  return matrices;
}

}  // namespace

bool is_attached(py::handle object) {
  return has_type(object, from_package<"voxaug._attached", "Attached">());
}

std::shared_ptr<const Attachment> read_attachment(py::handle attached) {
  auto attachment = std::make_shared<Attachment>();
  attachment->kind = static_cast<Attachment::Kind>(attached.attr("_kind"_name).cast<int>());
  attachment->image_key = to_string(py::str(attached.attr("image_key"_name)));
  for (const py::handle key : attached.attr("label_keys"_name))
    attachment->label_keys.push_back(to_string(py::str(key)));
  const py::tuple memory = attached.attr("_memory"_name);
  if (memory.empty()) return attachment;
  attachment->seen = {.shape = detail::decoded<Dims>(to_value(memory[0]))};
  for (const Affine& affine : to_matrices(memory[1])) attachment->seen->affine = affine;
  attachment->frames = to_matrices(memory[2]);
  return attachment;
}

py::object attach(py::handle array, const Attachment& attachment) {
  py::list label_keys;
  for (const std::string& key : attachment.label_keys) label_keys.append(to_str(key));
  py::tuple memory;
  if (attachment.seen) {
    const std::optional<Affine>& affine = attachment.seen->affine;
    memory =
        py::make_tuple(to_tuple(attachment.seen->shape),
                       affine ? to_bytes({&*affine, 1}) : py::none(), to_bytes(attachment.frames));
  }
  return from_package<"voxaug._attached", "attach">()(
      array, static_cast<int>(attachment.kind), to_str(attachment.image_key), label_keys, memory);
}

}  // namespace voxaug::python
