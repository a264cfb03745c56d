// Host arrays and images, the files that hold them, JSON and text. docs/files.md describes them.
#pragma once

#include <berth/io/array.hpp>
#include <berth/io/image.hpp>
#include <berth/io/image_file.hpp>
#include <berth/io/json_file.hpp>
#include <berth/io/npy.hpp>
#include <berth/io/safetensors.hpp>
#include <berth/io/shared_array.hpp>
#include <berth/io/whole_file.hpp>
