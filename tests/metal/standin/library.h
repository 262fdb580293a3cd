/* From source to a pipeline. These are the device's methods of the same purposes. */
#pragma once

#include "tests/metal/standin/engine.h"
#include "tests/metal/standin/metal.h"

@interface StandinPipeline : NSObject <MTLComputePipelineState> {
@public
    NSString *_kernel;
    EngineProgram _program;
}
@end

id new_library_from_source(NSString *source, id options, NSError **error);

/* A compiled library is played by "MTLB", a NUL, and Metal source. */
id new_library_from_data(StandinData *data, NSError **error);

id new_pipeline(id function, NSUInteger options, id *reflection, NSError **error);
