// A stand-in for the part of Apple's Metal module that the package uses.
import Foundation

public struct MTLResourceOptions: OptionSet, Sendable {
  public let rawValue: UInt
  public init(rawValue: UInt) { self.rawValue = rawValue }
  public static let storageModeShared: Self = []
}

public protocol MTLBuffer: AnyObject {
  func contents() -> UnsafeMutableRawPointer
}

public protocol MTLDevice: AnyObject {
  func makeBuffer(
    bytesNoCopy pointer: UnsafeMutableRawPointer, length: Int, options: MTLResourceOptions,
    deallocator: (@Sendable (UnsafeMutableRawPointer, Int) -> Void)?
  ) -> (any MTLBuffer)?
}

// swift-format-ignore: AlwaysUseLowerCamelCase
public func MTLCreateSystemDefaultDevice() -> (any MTLDevice)? { Device() }

private final class Buffer: MTLBuffer {
  let start: UnsafeMutableRawPointer
  let release: () -> Void

  init(_ start: UnsafeMutableRawPointer, release: @escaping () -> Void) {
    self.start = start
    self.release = release
  }

  deinit { release() }

  func contents() -> UnsafeMutableRawPointer { start }
}

private final class Device: MTLDevice {
  /// Metal takes only whole pages.
  func makeBuffer(
    bytesNoCopy pointer: UnsafeMutableRawPointer, length: Int, options: MTLResourceOptions,
    deallocator: (@Sendable (UnsafeMutableRawPointer, Int) -> Void)?
  ) -> (any MTLBuffer)? {
    let page = sysconf(Int32(_SC_PAGESIZE))
    let isWhole = Int(bitPattern: pointer) % page == 0 && length % page == 0 && length > 0
    return isWhole ? Buffer(pointer) { deallocator?(pointer, length) } : nil
  }
}
