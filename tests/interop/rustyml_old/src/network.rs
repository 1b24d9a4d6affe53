//! Macros that build, train, save and run the networks of any release.
//!
//! A release's module defines `add_layer`, most often through one of the macros at the end.

/// Defines `network`, which does a whole job, and what `add_layer` needs.
macro_rules! network_job {
    ($optimizer:expr) => {
        /// Constructors want their input's shape, which a second, untrained copy of the layers gives.
        pub struct Builder {
            model: Sequential,
            probe: Sequential,
            shape: Vec<usize>,
        }

        fn padding(layer: Job) -> PaddingType {
            match layer.text("padding") {
                Ok("Same") => PaddingType::Same,
                _ => PaddingType::Valid,
            }
        }

        fn network(job: Job) -> Result<Value> {
            let rows: Vec<Vec<f32>> = job.get("rows")?;
            let shape = [vec![rows.len()], job.get("input_shape")?].concat();
            let input = ArrayD::from_shape_vec(shape.clone(), rows.concat())?;
            let mut builder = Builder { model: Sequential::new(), probe: Sequential::new(), shape };
            for layer in job.layers() {
                add_layer(&mut builder, layer)?;
                builder.shape = predicted!(builder.probe.predict(&input)).shape().to_vec();
            }
            let (mut model, epochs) = (builder.model, job.get("epochs")?);
            if epochs > 0 {
                let mut step = 0.0_f32;
                let targets = ArrayD::from_shape_simple_fn(builder.shape, || {
                    step += 1.7;
                    step.sin()
                });
                model.compile($optimizer, MeanSquaredError::new()).fit(&input, &targets, epochs)?;
            }
            model.save_to_path(job.text("path")?)?;
            let output = predicted!(model.predict(&input));
            let values: Vec<f32> = output.iter().cloned().collect();
            Ok(serde_json::json!({"answers": {"predict": values}, "output_shape": output.shape()}))
        }
    };
}

macro_rules! add {
    ($builder:ident, $layer:expr) => {{
        $builder.model.add($layer);
        $builder.probe.add($layer);
        Ok(())
    }};
}

/// The layers whose constructors take the same arguments in every release.
macro_rules! add_layer_of_any_release {
    ($b:ident, $s:ident, $shape:ident) => {
        match $s.text("type")? {
            "Dense" => add!($b, made!(Dense::new($shape[1], $s.get("units")?, activation($s)?))),
            "SimpleRNN" => add!($b, made!(SimpleRNN::new($shape[2], $s.get("units")?, activation($s)?))),
            "LSTM" => add!($b, made!(LSTM::new($shape[2], $s.get("units")?, activation($s)?))),
            "Flatten" => add!($b, made!(Flatten::new($shape.clone()))),
            "GlobalMaxPooling1D" => add!($b, GlobalMaxPooling1D::new()),
            "GlobalMaxPooling2D" => add!($b, GlobalMaxPooling2D::new()),
            "GlobalMaxPooling3D" => add!($b, GlobalMaxPooling3D::new()),
            "GlobalAveragePooling1D" => add!($b, GlobalAveragePooling1D::new()),
            "GlobalAveragePooling2D" => add!($b, GlobalAveragePooling2D::new()),
            "GlobalAveragePooling3D" => add!($b, GlobalAveragePooling3D::new()),
            other => crate::job::unknown(other),
        }
    };
}

/// The layers that came with 0.9 and kept their constructors. `$others` adds any other layer.
macro_rules! add_layer_since_release_9 {
    ($b:ident, $s:ident, $shape:ident, $others:expr) => {{
        let (input, epsilon) = (|| $shape.clone(), || $s.get::<f32>("epsilon"));
        match $s.text("type")? {
            "GRU" => add!($b, made!(GRU::new($shape[2], $s.get("units")?, activation($s)?))),
            "BatchNormalization" => add!($b, made!(BatchNormalization::new(input(), 0.5, epsilon()?))),
            "GroupNormalization" => {
                let (groups, axis) = ($s.get("num_groups")?, $s.get("channel_axis")?);
                add!($b, made!(GroupNormalization::new(input(), groups, axis, epsilon()?)))
            }
            "InstanceNormalization" => {
                add!($b, made!(InstanceNormalization::new(input(), $s.get("channel_axis")?, epsilon()?)))
            }
            "Dropout" => add!($b, made!(Dropout::new(0.25, input()))),
            "SpatialDropout2D" => add!($b, made!(SpatialDropout2D::new(0.25, input()))),
            "GaussianNoise" => add!($b, made!(GaussianNoise::new(0.1, input()))),
            "Linear" => add!($b, Linear::new()),
            "ReLU" => add!($b, ReLU::new()),
            "Sigmoid" => add!($b, Sigmoid::new()),
            "Tanh" => add!($b, Tanh::new()),
            "Softmax" => add!($b, Softmax::new()),
            _ => $others,
        }
    }};
}

/// The convolutions and pooling of 0.8 to 0.11, whose constructors take every setting.
macro_rules! add_layer_before_release_12 {
    ($b:ident, $s:ident, $shape:ident) => {{
        macro_rules! convolution {
            ($type:ident, $strides:literal) => {{
                let (filters, size, strides) = ($s.get("filters")?, $s.get("kernel_size")?, $s.get($strides)?);
                add!($b, made!($type::new(filters, size, $shape.clone(), strides, padding($s), function_of!($s))))
            }};
        }
        macro_rules! pooling {
            ($type:ident, $strides:literal) => {
                add!($b, made!($type::new($s.get("pool_size")?, $shape.clone(), $s.get($strides)?)))
            };
        }
        match $s.text("type")? {
            "Conv1D" => convolution!(Conv1D, "stride"),
            "Conv2D" => convolution!(Conv2D, "strides"),
            "Conv3D" => convolution!(Conv3D, "strides"),
            "DepthwiseConv2D" => add!($b, {
                let (size, strides) = ($s.get("kernel_size")?, $s.get("strides")?);
                let mut layer = made!(DepthwiseConv2D::new($shape[1], size, strides, padding($s), function_of!($s)));
                layer.initialize_weights($shape[1]);
                layer
            }),
            "SeparableConv2D" => {
                let (filters, size, strides) = ($s.get("filters")?, $s.get("kernel_size")?, $s.get("strides")?);
                let depth = $s.get("depth_multiplier")?;
                add!(
                    $b,
                    made!(SeparableConv2D::new(
                        filters,
                        size,
                        $shape.clone(),
                        strides,
                        padding($s),
                        depth,
                        function_of!($s)
                    ))
                )
            }
            "MaxPooling1D" => {
                add!($b, made!(MaxPooling1D::new($s.get("pool_size")?, $s.get("stride")?, $shape.clone())))
            }
            "MaxPooling2D" => pooling!(MaxPooling2D, "strides"),
            "MaxPooling3D" => pooling!(MaxPooling3D, "strides"),
            "AveragePooling1D" => pooling!(AveragePooling1D, "stride"),
            "AveragePooling2D" => pooling!(AveragePooling2D, "strides"),
            "AveragePooling3D" => pooling!(AveragePooling3D, "strides"),
            _ => add_layer_of_any_release!($b, $s, $shape),
        }
    }};
}

/// Defines `activation` for the releases in which it is an enum.
macro_rules! activation_as_enum {
    () => {
        fn activation(layer: Job) -> Result<Activation> {
            Ok(match layer.text("activation")? {
                "Linear" => Activation::Linear,
                "ReLU" => Activation::ReLU,
                "Sigmoid" => Activation::Sigmoid,
                "Tanh" => Activation::Tanh,
                "Softmax" => Activation::Softmax,
                other => return crate::job::unknown(other),
            })
        }
    };
}

/// Defines `add_layer` for 0.9 to 0.11.
macro_rules! layers_of_releases_9_to_11 {
    () => {
        /// These releases make a layer generic in its activation. One type that forwards to any of
        /// them compiles each layer once instead of five times.
        struct AnyActivation(Box<dyn Layer>);

        impl ActivationLayer for AnyActivation {}

        impl Layer for AnyActivation {
            fn forward(&mut self, input: &ArrayD<f32>) -> std::result::Result<ArrayD<f32>, ModelError> {
                self.0.forward(input)
            }
            fn backward(&mut self, gradient: &ArrayD<f32>) -> std::result::Result<ArrayD<f32>, ModelError> {
                self.0.backward(gradient)
            }
            fn param_count(&self) -> TrainingParameters {
                self.0.param_count()
            }
            fn get_weights(&self) -> LayerWeight<'_> {
                self.0.get_weights()
            }
            fn update_parameters_sgd(&mut self, _: f32) {}
            fn update_parameters_adam(&mut self, _: f32, _: f32, _: f32, _: f32, _: u64) {}
            fn update_parameters_rmsprop(&mut self, _: f32, _: f32, _: f32) {}
            fn update_parameters_ada_grad(&mut self, _: f32, _: f32) {}
        }

        fn activation(layer: Job) -> Result<AnyActivation> {
            Ok(AnyActivation(match layer.text("activation")? {
                "Linear" => Box::new(Linear::new()),
                "ReLU" => Box::new(ReLU::new()),
                "Sigmoid" => Box::new(Sigmoid::new()),
                "Tanh" => Box::new(Tanh::new()),
                "Softmax" => Box::new(Softmax::new()),
                other => return crate::job::unknown(other),
            }))
        }

        fn add_layer(builder: &mut Builder, layer: Job) -> Result<()> {
            let shape = builder.shape.clone();
            if layer.text("type")? != "LayerNormalization" {
                return add_layer_since_release_9!(
                    builder,
                    layer,
                    shape,
                    add_layer_before_release_12!(builder, layer, shape)
                );
            }
            let axis = || match layer.0["normalized_axis"]["Custom"].as_u64() {
                Some(axis) => LayerNormalizationAxis::Custom(axis as usize),
                None => LayerNormalizationAxis::Default,
            };
            add!(builder, made!(LayerNormalization::new(shape.clone(), axis(), layer.get("epsilon")?)))
        }
    };
}

/// Defines `add_layer` for 0.12 and 0.13, which take optional settings through builders.
macro_rules! layers_of_releases_12_and_13 {
    () => {
        activation_as_enum!();

        fn normalized_axis(layer: Job) -> Result<LayerNormalizationAxis> {
            let axis = Job(&layer.0["normalized_axis"]);
            Ok(match (axis.get("Custom")?, axis.get("Multiple")?) {
                (Some(one), _) => LayerNormalizationAxis::Custom(one),
                (_, Some(several)) => LayerNormalizationAxis::Multiple(several),
                _ => LayerNormalizationAxis::Default,
            })
        }

        fn add_layer(b: &mut Builder, s: Job) -> Result<()> {
            let shape = b.shape.clone();
            macro_rules! convolution {
                ($type:ident, $filters:expr, $strides:literal) => {{
                    let (size, strides) = (s.get("kernel_size")?, s.get($strides)?);
                    add!(
                        b,
                        $type::new($filters, size, shape.clone(), strides, activation(s)?)?.with_padding(padding(s))
                    )
                }};
            }
            macro_rules! pooling {
                ($type:ident, $with:ident, $strides:literal) => {{
                    let (size, strides) = (s.get("pool_size")?, s.get($strides)?);
                    add!(b, $type::new(size, shape.clone())?.$with(strides)?.with_padding(padding(s)))
                }};
            }
            match s.text("type")? {
                "Conv1D" => convolution!(Conv1D, s.get("filters")?, "stride"),
                "Conv2D" => convolution!(Conv2D, s.get("filters")?, "strides"),
                "Conv3D" => convolution!(Conv3D, s.get("filters")?, "strides"),
                "DepthwiseConv2D" => convolution!(DepthwiseConv2D, shape[1], "strides"),
                "SeparableConv2D" => {
                    let (filters, size, strides) = (s.get("filters")?, s.get("kernel_size")?, s.get("strides")?);
                    let depth = s.get("depth_multiplier")?;
                    add!(
                        b,
                        SeparableConv2D::new(filters, size, shape.clone(), strides, depth, activation(s)?)?
                            .with_padding(padding(s))
                    )
                }
                "MaxPooling1D" => pooling!(MaxPooling1D, with_stride, "stride"),
                "MaxPooling2D" => pooling!(MaxPooling2D, with_strides, "strides"),
                "MaxPooling3D" => pooling!(MaxPooling3D, with_strides, "strides"),
                "AveragePooling1D" => pooling!(AveragePooling1D, with_stride, "stride"),
                "AveragePooling2D" => pooling!(AveragePooling2D, with_strides, "strides"),
                "AveragePooling3D" => pooling!(AveragePooling3D, with_strides, "strides"),
                "LayerNormalization" => {
                    let epsilon = s.get("epsilon")?;
                    add!(b, LayerNormalization::new(shape.clone(), epsilon)?.with_normalized_axis(normalized_axis(s)?)?)
                }
                _ => add_layer_since_release_9!(b, s, shape, add_layer_of_any_release!(b, s, shape)),
            }
        }
    };
}
