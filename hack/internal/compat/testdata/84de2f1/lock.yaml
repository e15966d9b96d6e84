# Written by `make publish`.
pipelines:
  nightly-release-tag: 127.0.0.1:33549/team/pipeline-nightly-release-tag:0.1.0-6a792e66b5@sha256:6a792e66b5a1597159135008e7173a3053fe951413278d422d3e1e740c4f42d7
  nightly-release-tag-single-pod: 127.0.0.1:33549/team/pipeline-nightly-release-tag-single-pod:0.1.0-90be3cddd6@sha256:90be3cddd64403812b1fdba5d78ca5f467783f3f7fd251fd35ed0228ccb16ce8
  nightly-rollout: 127.0.0.1:33549/team/pipeline-nightly-rollout:0.1.0-1595f8b6de@sha256:1595f8b6de4bf8534f5655cb0a59d79917f631811e3561fdd7778525187ffe1e
tasks:
  apply-mapping:
    bundle: 127.0.0.1:33549/team/task-apply-mapping:0.1.0-a843d2f0b8@sha256:a843d2f0b8724daf14135a6427d758fbdc8dcf7d1cc64939414f0928e2cc3be8
    image: 127.0.0.1:33549/team/apply-mapping:0.1.0-4827b9ce0a@sha256:4827b9ce0abe399833b4dca7f97ec5bf72f51ac8d8bcc08250f93b1a5d667476
    interface: sha256:ca6050929a3606a23e1da6b4811140252e2fd4694446e6109e5e8015e05469e6
  collect-data:
    bundle: 127.0.0.1:33549/team/task-collect-data:0.1.0-b58e792a04@sha256:b58e792a04bcc7173536136f1ad9ecaff6aa9b287225c8ce9e9b461433629f91
    image: 127.0.0.1:33549/team/collect-data:0.1.0-22750f577e@sha256:22750f577eeaffd154a76f0227080629abd7d233bddf48c44af219f5f99770bf
    interface: sha256:81865e2f8f32aa993da30f785451df8c95833e9cf1839243db78fec4ce20d4ab
  cpo-override-check:
    bundle: 127.0.0.1:33549/team/task-cpo-override-check:0.1.0-e1502dfba5@sha256:e1502dfba53b5aecca615ccde9d5c7cdcab16861a68e788ed80bcc3bf9537a16
    image: 127.0.0.1:33549/team/cpo-override-check:0.1.0-2a07b51dc2@sha256:2a07b51dc241f7fd35c374d1669460770ac188f3296e1b2ebecb5694c80fa9f4
    interface: sha256:628f18c66d08eaca486fc45fe8b64c43bef0656d4b577e5f2f6dd37dc1bfe024
  promote-accepted:
    bundle: 127.0.0.1:33549/team/task-promote-accepted:0.1.0-2cb50c5c11@sha256:2cb50c5c112225e16818cf8eb2316db8d2c09f0190e65a41fcd756e2d0888756
    image: 127.0.0.1:33549/team/promote-accepted:0.1.0-8595105dc3@sha256:8595105dc3a8d81415e6d1576b9d57413ea1a1c3b86f458bd6a376ffdd314fa8
    interface: sha256:506cebb3e4c56db1414895e379a09a774127faa3f7ae46d74dda5d116859d9e2
  release-manifests:
    bundle: 127.0.0.1:33549/team/task-release-manifests:0.1.0-1913a790aa@sha256:1913a790aa79152b077d7c7043ad728912c793876de5c3552d58ea86fa7608fa
    image: 127.0.0.1:33549/team/release-manifests:0.1.0-09543cc4a6@sha256:09543cc4a65cc8e53824708cd9f41b3ce750bf3a3ed57d87d22754bdd20dfb64
    interface: sha256:6c61b800e8e63e240b8b89702918735e56367ac8cfe6210bf79e75db7012dfca
  rollout-operator:
    bundle: 127.0.0.1:33549/team/task-rollout-operator:0.1.0-b7d3a9ca23@sha256:b7d3a9ca235c8fae27048d2f5c822733be8684ebaa5a2446f5451904d8077f5f
    image: 127.0.0.1:33549/team/rollout-operator:0.1.0-23aac2cce3@sha256:23aac2cce3d43e974ca72c42cb6e03425bd2249490d51a518061fb58d0768ff9
    interface: sha256:bc1c5f94fcc69c52f3d27da0f0f37e278ae0e29e4551848c504fdc3e713f45d3
  tag-image:
    bundle: 127.0.0.1:33549/team/task-tag-image:0.1.0-4f7826619e@sha256:4f7826619eea77c2689764f52fa075af36ffed8d725749dafdad6a06e618b763
    image: 127.0.0.1:33549/team/tag-image:0.1.0-61152a0afb@sha256:61152a0afba555446ea75febf16027e053ef10212ebab4788bb6a26f1f64e4bf
    interface: sha256:f0980819d1b8dd72cbaf1b83f0210157645df41eec71acb72eadfe32fa76957b
  verify-access:
    bundle: 127.0.0.1:33549/team/task-verify-access:0.1.0-fa97bbb55a@sha256:fa97bbb55a4ec132d6f9d4c10fd93c10105711b7ad5d2bbbd8b66d639b4cf13c
    image: 127.0.0.1:33549/team/verify-access:0.1.0-be8680b3d8@sha256:be8680b3d8671f3868eca14a9168f2b700214a1e53923fa66a431ef1da754584
    interface: sha256:59c4bbc6891e53b351d683ae365ced6a3b72a359a882b882ce22df109c3b818e
version: 0.1.0
