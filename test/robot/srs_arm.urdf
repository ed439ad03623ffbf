<?xml version="1.0"?>
<!-- A true spherical-revolute-spherical arm, on a tilted mount, with continuous and fixed joints. -->
<robot name="srs">
  <link name="stand"><collision><origin xyz="0 0 0.2"/><geometry><box size="0.1 0.1 0.4"/></geometry></collision></link>
  <link name="mount"/><link name="a"/><link name="b"/><link name="spacer"/><link name="d"/><link name="f"/><link name="tool"/>
  <link name="upper"><collision><origin xyz="0 0 0.15"/><geometry><cylinder radius="0.03" length="0.2"/></geometry></collision></link>
  <link name="fore"><collision><origin xyz="0 0 0.13"/><geometry><cylinder radius="0.025" length="0.16"/></geometry></collision></link>
  <link name="hand"><collision><origin xyz="0 0 0.06"/><geometry><sphere radius="0.03"/></geometry></collision></link>
  <joint name="mounting" type="fixed"><parent link="stand"/><child link="mount"/><origin xyz="0 0.12 0.45" rpy="-1.2 0.2 0"/></joint>
  <joint name="j1" type="continuous"><parent link="mount"/><child link="a"/><axis xyz="0 0 1"/></joint>
  <joint name="j2" type="revolute"><parent link="a"/><child link="b"/><axis xyz="0 1 0"/><limit lower="-2.1" upper="2.1" effort="1" velocity="1.5"/></joint>
  <joint name="j3" type="revolute"><parent link="b"/><child link="upper"/><axis xyz="0 0 -1"/><limit lower="-2.9" upper="2.9" effort="1" velocity="3"/></joint>
  <joint name="spacing" type="fixed"><parent link="upper"/><child link="spacer"/><origin xyz="0 0 0.1"/></joint>
  <joint name="j4" type="revolute"><parent link="spacer"/><child link="d"/><origin xyz="0 0 0.2"/><axis xyz="0 1 0"/><limit lower="0" upper="2.4" effort="1" velocity="3"/></joint>
  <joint name="j5" type="revolute"><parent link="d"/><child link="fore"/><axis xyz="0 0 1"/><limit lower="-2.9" upper="2.9" effort="1" velocity="3"/></joint>
  <joint name="j6" type="revolute"><parent link="fore"/><child link="f"/><origin xyz="0 0 0.25"/><axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="1" velocity="3"/></joint>
  <joint name="j7" type="continuous"><parent link="f"/><child link="hand"/><axis xyz="0 0 1"/></joint>
  <joint name="tooling" type="fixed"><parent link="hand"/><child link="tool"/><origin xyz="0 0 0.08"/></joint>
</robot>
