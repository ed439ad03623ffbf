# Controllers' aim poses as Unity gives them: x right, y up, z forward.
like: openxr_aim
left_handed: true
