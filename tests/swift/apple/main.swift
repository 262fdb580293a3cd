// Uses all that the package has only on a Mac.
import Metal
import Metald
import simd

let client = try Client()

/// Only the buffer is left to keep the array. The first array moves it off its page's start.
func doubled() throws -> (buffer: any MTLBuffer, offset: Int) {
  let arrays = try (0..<2).map { _ in try client.shared(Float.self, shape: [3]) }
  let made = try arrays[1].makeBuffer(on: MTLCreateSystemDefaultDevice()!)
  try client.builtIns.mul([1, 2, 3] as [Float], 2, out: arrays[1])
  return made
}

let (buffer, offset) = try doubled()
let start = (buffer.contents() + offset).assumingMemoryBound(to: Float.self)
print(Array(UnsafeBufferPointer(start: start, count: 3)))

var matrix = simd_float3x3()
matrix.columns.2 = [7, 8, 9]
let library = try client.load(
  source: """
    #include <metal_stdlib>
    kernel void last(constant metal::float3x3 &matrix, device float3 &column) { column = matrix[2]; }
    """)
let column: SIMD3<Float> = try library.last(matrix)
print(column)
