// Passes a [[Float]] and a struct to a kernel, through the clang module of metald.h.
import metald

let source = """
    struct Line { float slope; float offset; };

    kernel void apply(device float *values, constant Line &line,
                      uint index [[thread_position_in_grid]])
    {
        values[index] = values[index] * line.slope + line.offset;
    }
    """

// Swift lays these out as Metal does, and the daemon checks the size. For a struct with padding,
// declare it once in a C header, as scene.h does: only then does Swift promise C's layout.
struct Line {
    var slope: Float
    var offset: Float
}

struct Failure: Error {
    let message: String
}

// Swift sees a C array as a tuple, and does not see METALD_SHAPE.
func shape(_ extents: Int...) -> metald_shape {
    var shape = metald_shape()
    shape.rank = extents.count
    withUnsafeMutableBytes(of: &shape.extents) { target in
        extents.withUnsafeBytes { target.copyMemory(from: $0) }
    }
    return shape
}

func apply(_ line: Line, to rows: [[Float]], client: OpaquePointer?) throws -> [[Float]] {
    let columns = rows.first?.count ?? 0
    guard rows.allSatisfy({ $0.count == columns }) else {
        throw Failure(message: "the rows differ in length")
    }
    let library = metald_load_source(client, source, nil)
    defer { metald_library_free(library) }
    let job = metald_kernel(library, "apply")
    defer { metald_job_free(job) }

    // A job uses its memory when it runs, so it runs while the pointers are valid.
    var values = Array(rows.joined())
    let status = values.withUnsafeMutableBytes { values in
        withUnsafeBytes(of: line) { line -> metald_status in
            let extents = shape(rows.count, columns)
            metald_bind_inout(job, "values", METALD_FLOAT32, extents, values.baseAddress)
            metald_bind_input(job, "line", METALD_RAW, shape(line.count), line.baseAddress)
            return metald_run(job)
        }
    }
    guard status == METALD_OK else {
        throw Failure(message: String(cString: metald_error_message()))
    }
    return rows.indices.map { Array(values[$0 * columns..<($0 + 1) * columns]) }
}

let client = metald_connect(nil)
print(try apply(Line(slope: 2, offset: 0.5), to: [[1, 2, 3], [4, 5, 6]], client: client))
metald_disconnect(client)
