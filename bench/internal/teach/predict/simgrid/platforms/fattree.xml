<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 1,024 hosts in a tree of three levels: 8 hosts on a leaf switch, 8 leaves in a pod, 16 pods.
     A leaf has 4 links up for its 8 hosts, so traffic that leaves it gets half of the bandwidth. -->
<platform version="4.1">
  <cluster id="fattree" prefix="host" suffix="" radical="0-1023" speed="1Gf"
           topology="FAT_TREE" topo_parameters="3;8,8,16;1,4,8;1,1,1"
           bw="10GBps" lat="500ns" sharing_policy="SPLITDUPLEX"
           loopback_bw="50GBps" loopback_lat="200ns"/>
</platform>
