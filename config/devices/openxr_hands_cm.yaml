# Tracked hands in OpenXR's axes and in centimetres, as converted VR data sets often have them.
like: openxr_hands
unit: cm
