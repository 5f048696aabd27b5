<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 1,024 hosts: 4 on a router, 8 routers in a chassis, 4 chassis in a group, 8 groups.
     Two routers of a chassis share one link, two chassis two, and two groups four. -->
<platform version="4.1">
  <cluster id="dragonfly" prefix="host" suffix="" radical="0-1023" speed="1Gf"
           topology="DRAGONFLY" topo_parameters="8,4;4,2;8,1;4"
           bw="10GBps" lat="500ns" sharing_policy="SPLITDUPLEX"
           loopback_bw="50GBps" loopback_lat="200ns"/>
</platform>
