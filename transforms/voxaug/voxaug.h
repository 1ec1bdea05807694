// The whole library but for ITK's part, which is under voxaug/itk/.

#pragma once

#include "voxaug/backend/threads.h"
#include "voxaug/config.h"
#include "voxaug/crop/all.h"
#include "voxaug/detection/all.h"
#include "voxaug/inference/segment.h"
#include "voxaug/intensity/all.h"
#include "voxaug/io/all.h"
#include "voxaug/label/all.h"
#include "voxaug/loader/dataset.h"
#include "voxaug/loader/loader.h"
#include "voxaug/mr/all.h"
#include "voxaug/pipeline/choice.h"
#include "voxaug/pipeline/compose.h"
#include "voxaug/pipeline/record_file.h"
#include "voxaug/pipeline/registry.h"
#include "voxaug/plan/fields.h"
#include "voxaug/post/all.h"
#include "voxaug/spatial/all.h"
#include "voxaug/utility/all.h"
