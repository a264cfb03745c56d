// Host arrays and images, and the files that hold them.
#pragma once

#include <berth/io/array.hpp>
#include <berth/io/image.hpp>
#include <berth/io/image_file.hpp>
#include <berth/io/npy.hpp>
#include <berth/io/safetensors.hpp>
#include <berth/io/shared_array.hpp>
