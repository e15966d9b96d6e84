# Written by `make publish`.
pipelines:
  nightly-release-tag: 127.0.0.1:35757/team/pipeline-nightly-release-tag:0.1.0-7190006383@sha256:719000638361897ad2ca581ebccd6751bc3461b8ae82cb94be8ccda02333d41f
  nightly-release-tag-single-pod: 127.0.0.1:35757/team/pipeline-nightly-release-tag-single-pod:0.1.0-0b9f5ab57f@sha256:0b9f5ab57f60e896277a2f7a137e3d7be6c42f59738cc463227e101ee12922a7
  nightly-release-tag-verified: 127.0.0.1:35757/team/pipeline-nightly-release-tag-verified:0.1.0-6bd589dd89@sha256:6bd589dd8948df5f6c36bba354d1501f2ab31d6e41fe3d65b1c735ba7a371e06
  nightly-release-tag-verified-single-pod: 127.0.0.1:35757/team/pipeline-nightly-release-tag-verified-single-pod:0.1.0-4129f3ae86@sha256:4129f3ae86d51a86747e23f65501a697f639ad81621429d24aa886560c719667
  nightly-rollout: 127.0.0.1:35757/team/pipeline-nightly-rollout:0.1.0-ce68017dfe@sha256:ce68017dfe4266d4f15ce8c39502c1d338ff0bd3b0cd5d2a6f0b6799189581d6
tasks:
  apply-mapping:
    bundle: 127.0.0.1:35757/team/task-apply-mapping:0.1.0-0376b5500e@sha256:0376b5500ef921fae60b003911bc319d1c24af6b2e27baaa0b76e065332b9a90
    image: 127.0.0.1:35757/team/apply-mapping:0.1.0-16c4ebc960@sha256:16c4ebc9608a63d7b84318f296f9b15f9defb7585dd34decfe94461884b3ddc0
    interface: sha256:fd1ff664e723cb6a953286a614bbabc1153cc83dde3cc5c6e41d303181866688
  collect-data:
    bundle: 127.0.0.1:35757/team/task-collect-data:0.1.0-c48007bc5e@sha256:c48007bc5e2d26253c4ea86289bf8c2b7c205176a7a242775f295ae03cdcdebf
    image: 127.0.0.1:35757/team/collect-data:0.1.0-6db2c17840@sha256:6db2c178401c124421b3b251fbc86b48d9d2c6ff0b354c8c57801fb33d380fa5
    interface: sha256:bbb7948bc8960c2e503940e3cc87bf7692cdb7b3792954830ae6b3976880eca8
  cpo-override-check:
    bundle: 127.0.0.1:35757/team/task-cpo-override-check:0.1.0-d2c0bc9548@sha256:d2c0bc9548611ab13cdde8b85a44f2a7b02c2250770c74642557f64a74919b8f
    image: 127.0.0.1:35757/team/cpo-override-check:0.1.0-bbcabf533f@sha256:bbcabf533f3862a0bfcf0fdb8a2b5bf4c65ab953f54d170684cec91c94bf26f5
    interface: sha256:90c579e33fc8986a9c2913a8ff931c89f94067ff348ebc087d84c0ceedba727e
  promote-accepted:
    bundle: 127.0.0.1:35757/team/task-promote-accepted:0.1.0-382e01abb0@sha256:382e01abb09567606f831a719889b6a5f114be49241f596974a5d3d439a17247
    image: 127.0.0.1:35757/team/promote-accepted:0.1.0-3ba88f45e2@sha256:3ba88f45e2dd96e1a94d8ce6ecd5dc4600e589e66a3647a72b6484c9e6a772ef
    interface: sha256:a49f1f83bc35c4a06869941a5a0403f4cda743298c9d95d5e880851b2072b44f
  prune-nightlies:
    bundle: 127.0.0.1:35757/team/task-prune-nightlies:0.1.0-ec43112b30@sha256:ec43112b30e6c554f3723421755de03bfed3dbf7ecb01d3e3fea320ad36cff1a
    image: 127.0.0.1:35757/team/prune-nightlies:0.1.0-f7363956a5@sha256:f7363956a536bcb26a0875cbf48623cb67943b0e32a0dba9526af792f8e24fbb
    interface: sha256:48e9a8a2f0272895dbbb69a188c2338e7a7fb5d53e9ce9260c094ca05995fc4c
  release-manifests:
    bundle: 127.0.0.1:35757/team/task-release-manifests:0.1.0-5ea4075568@sha256:5ea4075568c238d679bec72d20563343d7174ba558a08d02b3ed58ff4740cf54
    image: 127.0.0.1:35757/team/release-manifests:0.1.0-8c6b16f125@sha256:8c6b16f1252f5ccd8f2263bc45fcc405114beaa9b930a701349bf87509c83b9c
    interface: sha256:8918df99bc3954d2a5cf88d2b96d252c0ee6f156ec1eb1e7a46ec4ce2e71ad7c
  rollout-operator:
    bundle: 127.0.0.1:35757/team/task-rollout-operator:0.1.0-5bbe9a9c08@sha256:5bbe9a9c0890c1da8651d9106133f0b5e65f167f36920b98a4a5e9d10762288a
    image: 127.0.0.1:35757/team/rollout-operator:0.1.0-8c084a7b0e@sha256:8c084a7b0e9650ae95a556a80355525f872925339cb5cffcfea3e2730762f2dc
    interface: sha256:dd3d4b4f808915403831de10d7dd1281c4deae35c921e01356b3710e1cad0db7
  tag-image:
    bundle: 127.0.0.1:35757/team/task-tag-image:0.1.0-eca71da08d@sha256:eca71da08d313013126c09557f5e29a141a504a13c33210afb2c41abf0b60713
    image: 127.0.0.1:35757/team/tag-image:0.1.0-efcb3c19f5@sha256:efcb3c19f597a9f385d175f05dea85b975b8bb58ed37ceab4b507b06ab5382e9
    interface: sha256:1d8bad341cd26f81af7d39d82de79fb812d8a47d6840ef0588322cce8e316e06
  verify-access:
    bundle: 127.0.0.1:35757/team/task-verify-access:0.1.0-901b5e361f@sha256:901b5e361fdc77f862ec97b186e2b08dedc91182aec95271b1669f96777695a1
    image: 127.0.0.1:35757/team/verify-access:0.1.0-559d455824@sha256:559d4558244dfb4532aebc9ed651f486f5cfc961840df8df334dcaec103a50bd
    interface: sha256:c74602dd11efcb08d27503c81953383063777f27d2fefb74f3aca7aeb1a0d58b
  verify-provenance:
    bundle: 127.0.0.1:35757/team/task-verify-provenance:0.1.0-ed000b37cf@sha256:ed000b37cf912571503acb19b899f788d0c36c93b933bf00113cd9676711f476
    image: 127.0.0.1:35757/team/verify-provenance:0.1.0-68fea56322@sha256:68fea56322e5c596ad541180c54c5774c6cf79c3f61ffc9fe23227a6a4632d6e
    interface: sha256:5b98e4e606e5ea59978ac6bd44ba05f04130442704ced03d3cac72fc28b538fa
  watch-stream:
    bundle: 127.0.0.1:35757/team/task-watch-stream:0.1.0-6046f8ecda@sha256:6046f8ecda3ba685ad6e9519fca1fa45a439d1d017fe980dc3493f09b0154225
    image: 127.0.0.1:35757/team/watch-stream:0.1.0-ce4ae0636c@sha256:ce4ae0636c18047d6159b04bfddcdb4f315a446349704de2f92f26ec4ae65071
    interface: sha256:0bdc169a147c7086551e77d6819e81e1b629f0eab9efcc2ff1891deaf64e91f6
version: 0.1.0
