original: null  # OpenCV's face_detection_yunet_2023mar.onnx; default: init_from, or the shipped detector
blend: 0.6      # the saved weights lie this far from the starting ones to the trained ones
