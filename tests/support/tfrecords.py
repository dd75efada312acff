"""A small TFRecord writer, for the tests that run without TensorFlow."""

import struct


def _crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


_CRCS = [_crc_of_byte(byte) for byte in range(256)]


def checked(data):
    """Return data with its masked CRC-32C behind it."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ _CRCS[(crc ^ byte) & 255]
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def frame(records):
    return b"".join(checked(struct.pack("<Q", len(record))) + checked(record) for record in records)


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, data):
    return varint(number << 3 | 2) + varint(len(data)) + data


def feature(values, packed):
    if not values:
        return b""
    if isinstance(values[0], bytes):
        return field(1, b"".join(field(1, value) for value in values))
    if isinstance(values[0], float):
        kind, tag, items = 2, b"\x0d", [struct.pack("<f", value) for value in values]
    else:
        kind, tag, items = 3, b"\x08", [varint(value) for value in values]
    return field(kind, field(1, b"".join(items)) if packed else tag + tag.join(items))


def example(features, packed=True):
    """Return the tf.train.Example of a dict of lists, with its entries in the dict's order."""
    entries = [field(1, k.encode()) + field(2, feature(v, packed)) for k, v in features.items()]
    return field(1, b"".join(field(1, entry) for entry in entries))
