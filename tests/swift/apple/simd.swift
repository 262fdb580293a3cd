// A stand-in for the matrices of Apple's simd module.

// swift-format-ignore: TypeNamesShouldBeCapitalized
public struct simd_float2x2: Sendable, BitwiseCopyable {
  public var columns = (SIMD2<Float>.zero, SIMD2<Float>.zero)
  public init() {}
}

// swift-format-ignore: TypeNamesShouldBeCapitalized
public struct simd_float3x3: Sendable, BitwiseCopyable {
  public var columns = (SIMD3<Float>.zero, SIMD3<Float>.zero, SIMD3<Float>.zero)
  public init() {}
}

// swift-format-ignore: TypeNamesShouldBeCapitalized
public struct simd_float4x4: Sendable, BitwiseCopyable {
  public var columns = (SIMD4<Float>.zero, SIMD4<Float>.zero, SIMD4<Float>.zero, SIMD4<Float>.zero)
  public init() {}
}
