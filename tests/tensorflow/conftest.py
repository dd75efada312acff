import tensorflow as tf

# A second device to copy to. It can only be made before TensorFlow first runs anything.
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
